import pytest

from locusmith.errors import InputError
from locusmith.ingest.variant_to_gene import ingest_links
from tests.support.l2g import make_genes

GENES = make_genes(A=(100_000, 150_000, "+"), B=(300_000, 400_000, "-"))
ABC = "chr\tstart\tend\tTargetGene\tTargetGeneTSS\tABC.Score\tCellType"
ABC_ROW = "\nchr1\t200\t700\tA\t99999\t0.5\tliver"
# Each file contains one link, from bases 201 to 700 to gene A.
FILES = {
    "abc": (ABC + ABC_ROW + "\nchr1\t1\t9\tMIR1\t5\t1\tliver", "abc", "liver", 0.5),
    "re2g": (f"{ABC}\tENCODE-rE2G.Score{ABC_ROW}\t0.9", "re2g", "liver", 0.9),
    "fantom5": (
        "chrElement\tstartElement\tendElement\tGeneSymbol\tAndersson2014.score\n"
        "chr1\t200\t700\tA\t0.4",
        *("fantom5", "links", 0.4),
    ),
    "fantom5 bed": (
        'track name="tss"\nchr1\t1\t100500\tchr1:200-700;NM_1;A;R:0.4;FDR:0\t400\t.',
        *("fantom5", "links", 0.4),
    ),
    "jung": (
        "Promoter,Interacting_fragment,Tissue_type\nZZ;A,chr1.200.700,Adrenal Gland",
        *("hic_jung", "Adrenal Gland", 1),
    ),
    "javierre matrix": (
        "baitChr baitStart baitEnd baitName oeChr oeStart oeEnd dist Mon Ery clusterID\n"
        "1 99000 101000 A 1 200 700 -99550 7.5 4.9 12",
        *("hic_javierre", "Mon", 7.5),
    ),
    "javierre bed": ("chr1\t200\t700\tchr1:99000-101000,7.5\t1\t.", "hic_javierre", "links", 7.5),
    "dhs": ("chr1\t99900\t100050\tA\tchr1\t200\t700\t0.8", "dhs", "links", 0.8),
    "bed4": ("1\t200\t700\ta", "other_links", "links", 1),
    "bed6": ("1\t200\t700\tA\t3\t+", "other_links", "links", 3),
    "bed with tissue": ("1\t200\t700\tA\t3\tskin", "other_links", "skin", 3),
    "named": ("Gene;Chrom;Start;End;Score\nA;1;200;700;0,5", "other_links", "links", 0.5),
    "bedpe": ("1\t99000\t101000\t1\t200\t700\tloop\t2\t.\t.", "other_links", "links", 2),
}


def import_links_text(text, directory, genes=GENES):
    (directory / "links.txt").write_text(text + "\n")
    return ingest_links(directory / "links.txt", genes, None)


@pytest.mark.parametrize("layout", FILES)
def test_link_import_returns_same_link_for_each_layout(layout, tmp_path):
    text, *expected = FILES[layout]
    links = import_links_text(text, tmp_path)[
        ["chrom", "start", "end", "gene_id", "source", "tissue", "score"]
    ]
    assert links.to_numpy().tolist() == [["1", 201, 700, "A", *expected]]


@pytest.mark.parametrize("layout", ["abc", "fantom5", "javierre matrix", "dhs"])
def test_link_import_rejects_another_build(layout, tmp_path):
    with pytest.raises(InputError, match="another build"):
        import_links_text(FILES[layout][0], tmp_path, make_genes(A=(900_000, 950_000, "+")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\tc\n1\t2\t3", "not links of"),
        ("1\t200\t700\tNOBODY", "none of its 1 genes"),
        ("1\t700\t200\tA", "ends before it starts"),
        (ABC, "no link"),
    ],
)
def test_link_import_reports_path_and_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=f"links.txt: .*{message}"):
        import_links_text(text, tmp_path)
