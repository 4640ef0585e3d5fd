"""Detection of genome builds."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.reference.builds import (
    LANDMARKS,
    detect_annotation_build,
    detect_build,
    detect_header_build,
)
from tests.support.panels import load_panel, make_random_panel, write_bed, write_pgen, write_vcf

LANDMARK_TABLE = pd.read_table(LANDMARKS, dtype={"chrom": str})


def make_region(build, count=6):
    landmarks = LANDMARK_TABLE[LANDMARK_TABLE["chrom"] == "2"].iloc[500 : 500 + count]
    return landmarks.assign(pos=landmarks[build], effect_allele="A", other_allele="G")


@pytest.mark.parametrize("build", ["GRCh37", "GRCh38"])
def test_detect_build_needs_one_rsid_or_several_positions(build):
    assert detect_build(make_region(build, 1)) == build
    assert detect_build(make_region(build).drop(columns="rsid")) == build
    assert detect_build(make_region(build, 1).drop(columns="rsid")) is None


def test_detect_build_returns_none_for_dense_simulated_panel():
    rng = np.random.default_rng(0)
    for megabases in (1, 2, 5, 20):
        pos = np.unique(rng.integers(1, megabases * 10**6, megabases * 10_000))
        variants = pd.DataFrame({"chrom": "1", "pos": pos, "rsid": [f"rs{i}" for i in pos]})
        assert detect_build(variants) is None


def test_panel_on_another_build_is_named_in_error(tmp_path):
    dosages = make_random_panel(6)[1]
    write_bed(tmp_path / "old", make_region("GRCh37"), dosages)
    with pytest.raises(InputError, match=r"old\.bed is on GRCh37.* --build is GRCh38"):
        load_panel(tmp_path / "store", tmp_path / "old")
    assert len(load_panel(tmp_path / "store", tmp_path / "old", build="GRCh37")[1]) == 6
    write_bed(tmp_path / "older", make_region("GRCh37").eval("pos = pos - 80_000"), dosages)
    with pytest.raises(InputError, match="neither GRCh37 nor GRCh38"):
        load_panel(tmp_path / "store", tmp_path / "older")


def test_header_is_used_only_if_positions_are_inconclusive(tmp_path):
    variants, dosages = make_random_panel(6, chroms=["2"])
    header = "##contig=<ID=2,length=243199373>"
    pvar = write_pgen(tmp_path / "a", variants, dosages).with_suffix(".pvar")
    pvar.write_text(f"{header}\n{pvar.read_text()}")
    for path in (pvar, write_vcf(tmp_path / "a.vcf", variants, dosages, header)):
        with pytest.raises(InputError, match="on GRCh37, according to its header"):
            load_panel(tmp_path / "store", path)
    lifted = write_vcf(tmp_path / "b.vcf", make_region("GRCh38"), dosages, header)
    assert len(load_panel(tmp_path / "store", lifted)[1]) == 6


@pytest.mark.parametrize(
    ("header", "build"),
    [
        ("#!genome-build GRCh38.p14", "GRCh38"),
        ("##reference=file:///ref/hs37d5.fa\n##command=view from_hg38.vcf", "GRCh37"),
        ("##description: the human genome (GRCh38), version 47, mapped to GRCh37", None),
        ("##contig=<ID=chr1,length=248956422>\n##reference=hg19.fa", "GRCh38"),
    ],
)
def test_detect_header_build_parses_names_and_contig_lengths(header, build):
    assert detect_header_build(header) == build


def test_landmark_gene_takes_precedence_over_header():
    apoe = pd.DataFrame({"symbol": ["APOE"], "start": 45_409_048, "end": 45_412_650})
    assert detect_annotation_build(apoe, "#!genome-build GRCh38") == "GRCh37"
    assert detect_annotation_build(apoe.assign(symbol="OTHER"), "") is None
