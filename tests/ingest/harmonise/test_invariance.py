"""Results are independent of a study's encoding, and every row is counted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from locusmith.store.tables.public import PUBLIC_TABLES
from locusmith_orchestrator import run
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.studies import (
    LAYOUTS,
    assert_same_effects,
    flip_strand,
    format_in_layout,
    harmonise_test_file,
    is_palindromic,
    replace_values,
    simulate_variants,
    swap_alleles,
)

SEEDS = st.integers(0, 2**32 - 1)
WITH_FREQUENCIES = [name for name, header in LAYOUTS.items() if "{eaf}" in header]


def write_study(table, directory):
    table.to_csv(directory / "study.tsv", sep="\t", index=False)
    return directory / "study.tsv"


@given(SEEDS, st.sampled_from([0, 0.3, 1]), st.sampled_from(WITH_FREQUENCIES))
def test_recoding_preserves_variants(tmp_path_factory, seed, reversed_fraction, layout):
    rng, variants = np.random.default_rng(seed), simulate_variants(120, seed)
    variants = variants[~(is_palindromic(variants) & variants["eaf"].between(0.39, 0.61))]
    table = swap_alleles(variants, rng.random(len(variants)) < rng.random())
    table = flip_strand(table, rng.random(len(variants)) < reversed_fraction).sample(
        frac=1, random_state=rng
    )
    path = write_study(format_in_layout(table, layout), tmp_path_factory.mktemp("recoded"))
    actual = harmonise_test_file(path, variants).variants
    assert_same_effects(actual, variants)
    np.testing.assert_allclose(actual[["eaf", "panel_eaf"]], variants[["eaf", "eaf"]], atol=1e-6)


CORRUPTIONS = [
    {"chrom": "MT"},
    {"pos": -1, "rsid": None},
    {"pos": 2**31, "rsid": "rs1"},
    {"effect_allele": "<DEL>"},
    {"effect_allele": None},
    {"beta": None, "z": None, "p": None},
    {"beta": np.inf, "z": np.inf, "p": -1},
    {"eaf": 1e-6},
]


@given(SEEDS, st.lists(st.sampled_from(CORRUPTIONS), max_size=8), st.integers(0, 5))
def test_rows_read_equals_rows_used_plus_rows_excluded(
    tmp_path_factory, seed, corruptions, duplicate_count
):
    table = variants = simulate_variants(60, seed)
    for row_index, corruption in enumerate(corruptions):
        table = replace_values(table, row_index, **corruption)
    table = pd.concat([table, variants.tail(duplicate_count)]).sample(frac=1, random_state=seed)
    result = harmonise_test_file(write_study(table, tmp_path_factory.mktemp("corrupted")), variants)
    assert_same_effects(result.variants, variants[len(corruptions) :])
    counts = [int(n.split(": ")[1]) for n in result.qc.set_aside_reasons.split("; ") if n]
    assert (result.qc.rows_read, sum(counts)) == (len(table), len(corruptions) + duplicate_count)


@pytest.fixture(scope="module")
def baseline_run(dataset_directory, references, tmp_path_factory):
    """Return the simulated GWAS, a function that runs all stages on a table, and its result."""
    variants = harmonise_file(dataset_directory / "simulated_trait_1.tsv.gz").astype(
        {"eaf": float, "n": int}
    )
    variants = variants.assign(p=2 * norm.sf(variants["z"].abs()))[list(simulate_variants(1))]
    variants = variants[~(is_palindromic(variants) & variants["eaf"].between(0.3, 0.7))]

    def run_pipeline(table):
        directory = tmp_path_factory.mktemp("run")
        inputs = {
            "qtl": dataset_directory / "simulated_tissue_1.tsv.gz",
            "features": dataset_directory / "gene_sets.gmt",
        }
        store = run(write_study(table, directory), out=directory / "store", **inputs, **references)
        return {name: store.table(name) for name in PUBLIC_TABLES.keys() - {"studies", "notes"}}

    return variants, run_pipeline, run_pipeline(variants)


@pytest.mark.parametrize(("layout", "reversed_fraction"), [("REGENIE", 0), ("SAIGE", 0.5)])
def test_recoding_preserves_run_results(layout, reversed_fraction, baseline_run):
    variants, run_pipeline, expected = baseline_run
    rng = np.random.default_rng(0)
    is_snp = variants["effect_allele"].str.len() + variants["other_allele"].str.len() == 2
    table = swap_alleles(variants, rng.random(len(variants)) < 0.5)
    table = flip_strand(table, is_snp & (rng.random(len(variants)) < reversed_fraction))
    actual = run_pipeline(format_in_layout(table.sample(frac=1, random_state=rng), layout))
    assert all(len(expected[name]) for name in ("credible_sets", "colocalisations", "gene_scores"))
    for name, table in actual.items():
        pd.testing.assert_frame_equal(table, expected[name], rtol=1e-5, obj=name)
