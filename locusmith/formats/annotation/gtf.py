"""Read gene annotation in GTF or GFF3 from GENCODE, Ensembl, RefSeq or UCSC."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from locusmith.errors import InputError
from locusmith.formats.annotation.gff3 import GFF3_ATTRIBUTES, GFF3_SIGNATURE, resolve_parents
from locusmith.formats.tabular.blocks import read_magic_bytes
from locusmith.formats.tabular.containers import open_text_stream
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.read_errors import translate_read_errors

GENE_COLUMNS = ["gene_id", "symbol", "chrom", "start", "end", "strand", "entrez_id"]
EXON_COLUMNS = ["gene_id", "chrom", "feature", "start", "end", "strand", "frame"]
_FIELDS = ["chrom", "source", "feature", "start", "end", "score", "strand", "frame", "attributes"]
_FEATURES = pa.array(["gene", "transcript", "mRNA", "exon", "CDS", "stop_codon"])
_VALUE = ' +"?(?P<value>[^";]+)'
_ATTRIBUTES = {
    "gene_id": rf"\bgene_id{_VALUE}",
    "symbol": rf"(?:^|; *)(?:gene_name|gene){_VALUE}",
    "biotype": rf"\bgene_(?:bio)?type{_VALUE}",
    "entrez_id": r"GeneID:(?P<value>\d+)",
    "mane": r'"(?P<value>MANE[_ ]Select)"',
    "canonical": r'"(?P<value>Ensembl_canonical|RefSeq Select)"',
}


@dataclass(frozen=True)
class Annotation:
    """The protein-coding genes of a GTF or GFF3 file."""

    genes: pd.DataFrame  # GENE_COLUMNS, for chromosomes 1 to X, in genome order
    exons: pd.DataFrame  # EXON_COLUMNS of one transcript per gene; the CDS includes the stop codon
    header: str  # the comment lines


def read_annotation(path: Path) -> Annotation:
    """Read the protein-coding genes of `path`, with one representative transcript for each."""
    records, header = _read_records(path)
    attributes = records.groupby("gene_id")[["symbol", "biotype", "entrez_id"]].first()
    genes_with_cds = records.loc[records["feature"] == "CDS", "gene_id"].unique()
    # Without a biotype, a gene is coding if it has a CDS, or if the file has no CDS records.
    is_presumed_coding = attributes["biotype"].isna() & (
        attributes.index.isin(genes_with_cds) | (len(genes_with_cds) == 0)
    )
    coding_gene_ids = attributes.index[
        (attributes["biotype"] == "protein_coding") | is_presumed_coding
    ]
    records = records[records["gene_id"].isin(coding_gene_ids) & (records["chrom_number"] > 0)]
    if records.empty:
        raise InputError(
            f"{path}: no protein-coding genes on chromosomes 1 to 22 or X. A GTF has attributes "
            'such as gene_id "ENSG00000163599", and a GFF3 has gene rows with an ID.'
        )
    transcripts = _rank_transcripts(records[records["feature"] != "gene"])
    canonical_transcripts = transcripts.drop_duplicates("gene_id")
    gene_records = records[records["feature"] == "gene"].sort_values(["chrom_number", "start"])
    genes = pd.concat(
        [gene_records, _infer_gene_spans(transcripts, canonical_transcripts)]
    ).drop_duplicates("gene_id")
    genes = genes[["gene_id", "chrom_number", "start", "end", "strand"]].join(attributes, "gene_id")
    genes = genes.sort_values(["chrom_number", "start", "gene_id"], ignore_index=True)
    genes["symbol"] = genes["symbol"].fillna(genes["gene_id"])
    genes["chrom"] = decode_chromosomes(genes["chrom_number"])
    canonical_records = records.merge(
        canonical_transcripts[["gene_id", "transcript_id", "chrom_number"]]
    )
    return Annotation(genes[GENE_COLUMNS], _build_exons(canonical_records), header)


def strip_gene_version(gene_ids: pd.Series) -> pd.Series:
    """Strip the version from Ensembl `gene_ids`, such as ENSG00000163599.17.

    Other ids are unchanged.
    """
    return gene_ids.str.replace(r"^(ENSG\d+)\..*$", r"\1", regex=True)


def _read_records(path: Path) -> tuple[pd.DataFrame, str]:
    """Return the records and the comment lines.

    Parses block by block, because attributes are 90% of a file that can be several gigabytes.
    """
    comments: list[str] = []

    def skip_comment(row: pacsv.InvalidRow) -> str:
        if comments[-1:] == ["##FASTA"]:  # a GFF3 may end with sequences
            return "skip"
        comments.append(row.text)
        return "skip" if row.text.startswith(("#", "track ")) or not row.text.strip() else "error"

    types = dict.fromkeys(_FIELDS, pa.string()) | {"start": pa.int64(), "end": pa.int64()}
    with translate_read_errors(path), open_text_stream(path, read_magic_bytes(path)) as stream:
        blocks = pacsv.open_csv(
            stream,
            pacsv.ReadOptions(column_names=_FIELDS, block_size=2**24, use_threads=False),
            pacsv.ParseOptions(delimiter="\t", quote_char=False, invalid_row_handler=skip_comment),
            pacsv.ConvertOptions(column_types=types),
        )
        first_block = next(iter(blocks), blocks.schema.empty_table())
        matches = pc.match_substring_regex(first_block["attributes"][:100], GFF3_SIGNATURE)
        is_gff3 = bool(pc.any(matches).as_py())
        parts = [_parse_block(block, is_gff3=is_gff3) for block in chain([first_block], blocks)]
    records = pd.concat(parts, ignore_index=True)
    if is_gff3:
        records = resolve_parents(records)
        records["gene_id"] = strip_gene_version(records["gene_id"])
    if not (records["start"] <= records["end"]).all():
        raise InputError(f"{path}: a row has a missing start or end, or ends before it starts.")
    return records, "\n".join(comments)


def _parse_block(block: pa.RecordBatch, *, is_gff3: bool) -> pd.DataFrame:
    block = block.filter(pc.is_in(block["feature"], _FEATURES))
    records = block.select(["chrom", "feature", "start", "end", "strand", "frame"]).to_pandas()
    records["chrom_number"] = encode_chromosomes(records.pop("chrom"))
    records["feature"] = records["feature"].replace("mRNA", "transcript")
    if is_gff3:
        for name, pattern in GFF3_ATTRIBUTES.items():
            records[name] = _extract_attribute(block["attributes"], pattern)
        return records
    records["transcript_id"] = _extract_attribute(block["attributes"], rf"\btranscript_id{_VALUE}")
    # A transcript's rows repeat its attributes, so only the first of a run is searched.
    is_run_start = (records["transcript_id"] != records["transcript_id"].shift()) | (
        records["feature"] == "gene"
    )
    text = block["attributes"].filter(pa.array(is_run_start, pa.bool_()))
    attributes = pd.DataFrame(
        {name: _extract_attribute(text, pattern) for name, pattern in _ATTRIBUTES.items()}
    )
    attributes["gene_id"] = strip_gene_version(attributes["gene_id"])
    attributes[["mane", "canonical"]] = attributes[["mane", "canonical"]].notna()
    return records.join(attributes.iloc[is_run_start.cumsum() - 1].reset_index(drop=True))


def _extract_attribute(text: pa.Array, pattern: str) -> pd.Series:
    return pc.struct_field(pc.extract_regex(text, pattern), "value").to_pandas()


def _rank_transcripts(records: pd.DataFrame) -> pd.DataFrame:
    """Sort transcripts by priority: MANE Select, the publisher's canonical tag, longest CDS."""
    length = records["end"] - records["start"] + 1
    records = records.assign(
        coding=length * (records["feature"] == "CDS"),
        spliced=length * (records["feature"] == "exon"),
    )
    ranking_aggregations = {"mane": "max", "canonical": "max", "coding": "sum", "spliced": "sum"}
    groups = records.groupby(
        ["gene_id", "transcript_id", "chrom_number"], as_index=False, dropna=False
    )
    transcripts = groups.agg(
        {"start": "min", "end": "max", "strand": "first", **ranking_aggregations}
    )
    return transcripts.sort_values(list(ranking_aggregations), ascending=False, kind="stable")


def _infer_gene_spans(
    transcripts: pd.DataFrame, canonical_transcripts: pd.DataFrame
) -> pd.DataFrame:
    """Infer gene spans from transcripts, ignoring distant copies that have the same gene_id."""
    pairs = transcripts.merge(
        canonical_transcripts, on=["gene_id", "chrom_number", "strand"], suffixes=("", "_chosen")
    )
    pairs = pairs[(pairs["start"] <= pairs["end_chosen"]) & (pairs["end"] >= pairs["start_chosen"])]
    groups = pairs.groupby(["gene_id", "chrom_number", "strand"], as_index=False)
    return groups.agg({"start": "min", "end": "max"})


def _build_exons(records: pd.DataFrame) -> pd.DataFrame:
    """Return exon and CDS records. Stop codons that are listed separately are merged in."""
    records = records[~records["feature"].isin(["gene", "transcript"])]
    records = records.assign(
        is_stop=records["feature"] == "stop_codon",
        feature=records["feature"].replace("stop_codon", "CDS"),
        frame=pd.to_numeric(records["frame"], errors="coerce"),
        five_prime=np.where(records["strand"] == "-", -records["end"], records["start"]),
    )
    records = records.sort_values(["chrom_number", "gene_id", "feature", "five_prime", "is_stop"])
    previous = records.shift()
    extends_previous = records["is_stop"] & (records["gene_id"] == previous["gene_id"])
    extends_previous &= (records["start"] <= previous["end"] + 1) & (
        records["end"] >= previous["start"] - 1
    )
    aggregations = dict.fromkeys(["gene_id", "chrom_number", "feature", "strand", "frame"], "first")
    exons = records.groupby((~extends_previous).cumsum()).agg(
        {**aggregations, "start": "min", "end": "max"}
    )
    exons["chrom"] = decode_chromosomes(exons["chrom_number"])
    exons = exons.sort_values(["chrom_number", "gene_id", "feature", "start"], ignore_index=True)
    return exons[EXON_COLUMNS]
