"""Tests of GTF parsing, with one gene in each publisher's format."""

import gzip

import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.gtf import read_annotation

CANONICAL_TRANSCRIPT = [
    ("transcript", 100, 900, "."),
    ("exon", 700, 900, "."),
    ("CDS", 700, 800, 0),
    ("exon", 100, 300, "."),
    ("CDS", 204, 300, 1),
    ("stop_codon", 201, 203, 0),
]
LONGER_TRANSCRIPT = [("transcript", 50, 1000, "."), ("exon", 50, 1000, "."), ("CDS", 60, 899, 0)]
GENE = [("gene", 50, 1000, ".")]
EXPECTED_EXONS = [["CDS", 201, 300], ["CDS", 700, 800], ["exon", 100, 300], ["exon", 700, 900]]


def format_records(chrom, rows, attributes):
    return "".join(
        f"{chrom}\tsource\t{feature}\t{start}\t{end}\t.\t-\t{frame}\t{attributes}\n"
        for feature, start, end, frame in rows
    )


def format_gene(chrom, attributes, tag, gene_rows=GENE, gene_attributes=""):
    return (
        format_records(chrom, gene_rows, f"{attributes} {gene_attributes}")
        + format_records(chrom, LONGER_TRANSCRIPT, f'{attributes} transcript_id "T1";')
        + format_records(
            chrom,
            CANONICAL_TRANSCRIPT,
            f'{attributes} transcript_id "T2"; tag "basic"; tag "{tag}";',
        )
    )


GENCODE = 'gene_id "ENSG01.7_2"; gene_type "protein_coding"; gene_name "ABC";'
ENSEMBL = 'gene_id "ENSG01"; gene_version "7"; gene_name "ABC"; gene_biotype "protein_coding";'
REFSEQ = 'gene_id "ABC"; db_xref "GeneID:42"; gene "ABC"; product "a gene product; X";'
FILES = {
    "gencode": "##provider: GENCODE\n"
    + format_gene("chrY", GENCODE.replace("7_2", "7_PAR_Y"), "MANE_Select")
    + format_gene("chrX", GENCODE, "MANE_Select")
    + format_gene("chrX", 'gene_id "ENSG02"; gene_type "lncRNA";', "basic"),
    "ensembl": "#!genome-date 2013-12\n" + format_gene("X", ENSEMBL, "Ensembl_canonical"),
    "no gene rows": format_gene("X", ENSEMBL, "MANE_Select", []),
    "refseq": "#gtf-version 2.2\n"
    + format_gene(
        "NC_000023.11",
        REFSEQ,
        "MANE Select",
        gene_attributes='transcript_id ""; gene_biotype "protein_coding";',
    )
    + format_gene("NW_003871103.3", REFSEQ.replace('id "ABC', 'id "ABC_1'), "MANE Select")
    + "###\n",
    "ucsc": format_gene("chrX", 'gene_id "ABC";', "MANE_Select", [])
    + format_records(
        "chrX", [("exon", 90_000, 91_000, ".")], 'gene_id "ABC"; transcript_id "far copy";'
    )
    + format_records("chrX", [("exon", 10, 20, ".")], 'gene_id "MIR1"; transcript_id "NR_1";'),
}


def format_gff3(chrom, gene_id, gene_attributes, transcript_feature, tag):
    """Return a gene whose CDS includes its stop codon, followed by a sequence."""
    rows = [*CANONICAL_TRANSCRIPT[1:4], ("CDS", 201, 300, 1), CANONICAL_TRANSCRIPT[5]]
    transcripts = {"T1": (50, 1000, "basic"), "T2": (100, 900, f"basic,{tag}")}
    text = "##gff-version 3\n" + format_records(chrom, GENE, f"ID={gene_id};{gene_attributes}")
    text += format_records(chrom, LONGER_TRANSCRIPT[1:], "Parent=T1;Name=E1")
    text += format_records(chrom, rows[:1], "Parent=T1,T2")
    text += format_records(chrom, rows[1:], "ID=part;Parent=T2")
    for name, (start, end, tags) in transcripts.items():
        attributes = f"ID={name};Parent={gene_id};Name=ABC-1;biotype=other;tag={tags}"
        text += format_records(chrom, [(transcript_feature, start, end, ".")], attributes)
    return text + "###\n##FASTA\n>X\nACGT\n"


GFF3_FILES = {
    "gencode": (
        "chrX",
        "ENSG01.7",
        "gene_type=protein_coding;gene_name=ABC",
        "transcript",
        "MANE_Select",
    ),
    "ensembl": (
        "X",
        "gene:ENSG01",
        "Name=ABC;biotype=protein_coding;gene_id=ENSG01",
        "mRNA",
        "Ensembl_canonical",
    ),
    "refseq": (
        "NC_000023.11",
        "gene-ABC",
        "Dbxref=GeneID:42;Name=ABC;gene_biotype=protein_coding",
        "mRNA",
        "MANE Select",
    ),
}


def read_gtf_text(tmp_path, text):
    (tmp_path / "genes.gtf").write_text(text)
    return read_annotation(tmp_path / "genes.gtf")


@pytest.mark.parametrize("publisher", FILES)
def test_read_annotation_parses_each_publisher(publisher, tmp_path):
    annotation = read_gtf_text(tmp_path, FILES[publisher])
    gene_id = "ABC" if publisher in ("refseq", "ucsc") else "ENSG01"
    entrez = "42" if publisher == "refseq" else ""
    genes = annotation.genes.fillna("").to_numpy().tolist()
    assert genes == [[gene_id, "ABC", "X", 50, 1000, "-", entrez]]
    assert annotation.exons[["feature", "start", "end"]].to_numpy().tolist() == EXPECTED_EXONS
    assert annotation.exons["frame"].tolist()[:2] == [1, 0]


@pytest.mark.parametrize("publisher", GFF3_FILES)
def test_gff3_gives_the_annotation_of_the_same_gtf(publisher, tmp_path):
    (path := tmp_path / "genes.GFF3.GZ").write_bytes(
        gzip.compress(format_gff3(*GFF3_FILES[publisher]).encode())
    )
    actual, expected = read_annotation(path), read_gtf_text(tmp_path, FILES[publisher])
    pd.testing.assert_frame_equal(actual.genes, expected.genes)
    pd.testing.assert_frame_equal(actual.exons, expected.exons)


def test_read_annotation_selects_longest_cds_without_tags(tmp_path):
    exons = read_gtf_text(tmp_path, format_gene("1", ENSEMBL, "basic")).exons
    assert exons[["start", "end"]].to_numpy().tolist() == [[60, 899], [50, 1000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "genes.gtf"),
        ("#only a comment\n", "genes.gtf"),
        (format_records("1", GENE, "ID=gene:ENSG01;biotype=lncRNA"), "no protein-coding genes"),
        (format_records("1", [("gene", 9, 5, ".")], ENSEMBL), "ends before it starts"),
        (FILES["ensembl"] + "X\tsource\texon\t5", "cannot be read"),
    ],
)
def test_read_annotation_rejects_invalid_file(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_gtf_text(tmp_path, text)
