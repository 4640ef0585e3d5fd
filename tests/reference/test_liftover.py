"""Liftover, compared with a base-by-base mapping of the same chain."""

import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.chain import read_chain
from locusmith.genome.builds import CHROMOSOME_LENGTHS, Build
from locusmith.reference.liftover import lift_intervals, lift_variants
from locusmith.store.tables.reference import EXONS, GENES
from tests.support.panels import open_references

GRCH37_LENGTHS, GRCH38_LENGTHS = CHROMOSOME_LENGTHS[Build.GRCH37], CHROMOSOME_LENGTHS[Build.GRCH38]
FORWARD = (
    f"chain 9 chr1 {GRCH37_LENGTHS['1']} + 10 45 "
    f"chr1 {GRCH38_LENGTHS['1']} + 100 133 1\n10 5 0\n10 0 3\n10\n\n"
)
INVERTED = (
    f"chain 9 1 {GRCH37_LENGTHS['1']} + 60 70 "
    f"2 {GRCH38_LENGTHS['2']} - {GRCH38_LENGTHS['2'] - 510} {GRCH38_LENGTHS['2'] - 500} 2\n10\n\n"
)
OVERLAPPING = (
    f"chain 9 chr1 {GRCH37_LENGTHS['1']} + 12 14 chr3 {GRCH38_LENGTHS['3']} + 0 2 3\n2\n\n"
)
EXPECTED_POSITIONS = {
    **{11 + i: ("1", 101 + i) for i in range(10) if i not in (2, 3)},
    **{26 + i: ("1", 111 + i) for i in range(10)},
    **{36 + i: ("1", 124 + i) for i in range(10)},
    **{61 + i: ("2", 510 - i) for i in range(10)},
}


@pytest.fixture
def chain(tmp_path):
    (tmp_path / "a.chain").write_text(FORWARD + INVERTED + OVERLAPPING + FORWARD)
    return read_chain(tmp_path / "a.chain")


def test_lift_variants_maps_each_base(chain):
    snps = pd.DataFrame(
        {"chrom": "1", "pos": range(80), "effect_allele": "A", "other_allele": "G", "z": 2.0}
    )
    lifted = lift_variants(pd.concat([snps, snps.assign(chrom="2")]), chain)
    assert (chain.source, chain.target) == ("GRCh37", "GRCh38")
    assert {row.Index: (row.chrom, row.pos) for row in lifted.itertuples()} == EXPECTED_POSITIONS
    alleles = lifted["effect_allele"] + lifted["other_allele"]
    assert alleles.tolist() == ["TC" if chrom == "2" else "AG" for chrom in lifted["chrom"]]
    assert (lifted["z"] == 2).all()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ((27, "C", "CTT"), [[112, "C", "CTT"]]),
        ((62, "A", "T"), [[509, "T", "A"]]),  # a palindrome keeps its effect
        ((62, "AAC", "GAT"), [[507, "GTT", "ATC"]]),
        ((20, "C", "CTTTTT"), []),  # the builds differ by this very deletion
        ((35, "CTTT", "C"), []),  # and by this insertion
        ((62, "C", "CT"), []),  # its anchor would be another base
    ],
)
def test_lift_variants_converts_or_drops_alleles(source, expected, chain):
    columns = ["pos", "effect_allele", "other_allele"]
    lifted = lift_variants(pd.DataFrame([source], columns=columns).assign(chrom="1"), chain)
    assert lifted[columns].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ((16, 40), [["1", 106, 128, "+"]]),
        ((23, 48), [["1", 111, 133, "+"]]),
        ((62, 65), [["2", 506, 509, "-"]]),
        ((40, 65), []),
        ((22, 24), []),
        ((2, 5), []),
        ((80, 90), []),
        ((44, 59), []),
    ],
)
def test_lift_intervals_converts_or_drops_intervals(source, expected, chain):
    row = pd.DataFrame([("1", *source, "+")], columns=["chrom", "start", "end", "strand"])
    assert lift_intervals(row, chain).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (FORWARD[:-4], "ends in the middle"),
        (FORWARD.replace("10 0 3", "10 0"), "line 3"),
        ("chr1\t10\t20\n", "line 1"),
        (FORWARD.replace(str(GRCH37_LENGTHS["1"]), "247249719"), "not a chain between"),
        ("", "not a chain between"),
    ],
)
def test_invalid_chain_raises_input_error(text, expected_message, tmp_path):
    (tmp_path / "a.chain").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_chain(tmp_path / "a.chain")


def test_chain_to_another_build_raises_input_error(chain, tmp_path):
    references, _ = open_references(tmp_path / "store", chain=chain.path, build="GRCh37")
    with pytest.raises(InputError, match="runs the other way"):
        _ = references.chain


def test_genes_on_another_build_are_rejected_or_lifted(chain, tmp_path, capsys):
    rows = [
        ("A", "exon", 16, 19),
        ("A", "exon", 30, 40),
        ("B", "exon", 62, 65),
        ("C", "exon", 2, 5),
    ]
    lines = (
        f'1\t.\t{f}\t{a}\t{b}\t.\t+\t.\tgene_id "{g}"; transcript_id "t{g}";' for g, f, a, b in rows
    )
    gtf = tmp_path / "genes.gtf"
    gtf.write_text("\n".join(["#!genome-build GRCh37.p13", *lines]))
    with pytest.raises(InputError, match=r"genes\.gtf is on GRCh37, but --build is GRCh38"):
        _ = open_references(tmp_path / "store", genes=gtf)[0].genes_key
    references, transaction = open_references(tmp_path / "store", genes=gtf, chain=chain.path)
    genes, exons = (
        transaction.results.read_frame(table, [references.genes_key])[
            ["chrom", "start", "end", "strand"]
        ]
        for table in (GENES, EXONS)
    )
    assert genes.to_numpy().tolist() == [["1", 106, 128, "+"], ["2", 506, 509, "-"]]
    assert exons.to_numpy().tolist() == [["1", 106, 109, "+"], ["2", 506, 509, "-"]]
    assert "1 did not lift (C)" in capsys.readouterr().err
