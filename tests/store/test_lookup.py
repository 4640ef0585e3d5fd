"""Lookups return the same rows as filtering the full tables."""

import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.store.lookup import Finder
from tests.support.cli import read_cli_table, run_cli


@pytest.fixture(scope="module", params=[False, True], ids=["lazy", "loaded"])
def find_frames(store, request):
    finder = Finder(store).load() if request.param else Finder(store)
    return lambda *query: {name: rows.to_pandas() for name, rows in finder.find_rows(*query)}


def test_study_lookup_returns_signals_and_colocalisations(store, find_frames):
    matches = find_frames("study", "simulated_tissue_1")
    expected = store.table("signals", studies=["simulated_tissue_1"])
    assert matches["signals"]["signal_id"].tolist() == expected["signal_id"].tolist()
    other_study_ids = store.table("colocalisations")["other_study_id"]
    assert len(matches["colocalisations"]) == (other_study_ids == "simulated_tissue_1").sum() > 0


def test_gene_lookup_accepts_symbol_in_any_case_or_id(store, find_frames):
    scores = store.table("gene_scores")
    top = scores.query("rank == 1").iloc[0]
    for name in (top["symbol"].lower(), top["gene_id"]):
        matches = find_frames("gene", name)
        assert len(matches["gene_scores"]) == (scores["gene_id"] == top["gene_id"]).sum()
        assert set(matches["gene_tests"]["gene_id"]) == {top["gene_id"]}
        assert top["signal_id"] in set(matches["signals"]["signal_id"])


def test_variant_lookup_accepts_every_notation(store, find_frames):
    credible_sets = store.table("credible_sets")
    variant = credible_sets.iloc[0]
    expected_signal_ids = set(
        credible_sets.loc[credible_sets["variant_id"] == variant["variant_id"], "signal_id"]
    )
    site = f"chr{variant['chrom']}:{variant['pos']}"
    swapped = f"{site}:{variant['effect_allele']}:{variant['other_allele']}"
    for name in (variant["rsid"], variant["variant_id"], site, swapped):
        matches = find_frames("variant", name)
        assert set(matches["credible_sets"]["variant_id"]) == {variant["variant_id"]}
        assert set(matches["signals"]["signal_id"]) == expected_signal_ids
    assert not find_frames("variant", f"{site}:AAAA:C")


def test_region_lookup_returns_overlapping_rows(store, find_frames):
    expected = store.table("credible_sets").query("chrom == '2' and 1e6 <= pos <= 2e6")
    matches = find_frames("region", "2:1,000,000-2,000,000")
    assert len(matches["credible_sets"]) == len(expected) > 0
    assert set(matches["signals"]["signal_id"]) == set(expected["signal_id"])


@pytest.mark.parametrize("query", [("region", "2:5-1"), ("region", "30:1-5"), ("variant", "APOE")])
def test_lookup_rejects_malformed_query(find_frames, query):
    with pytest.raises(InputError):
        find_frames(*query)


def test_lookup_of_some_columns_has_order_of_all_columns(store):
    finder, top = Finder(store), store.table("gene_scores").iloc[-1]
    ((_, probability_column),) = finder.find_rows(
        "gene", top["symbol"], {"gene_scores": ["probability"]}
    )
    all_columns = finder.load().frames("gene", top["symbol"])["gene_scores"]
    expected = store.table("gene_scores").query("gene_id == @top.gene_id").reset_index(drop=True)
    pd.testing.assert_frame_equal(all_columns, expected, check_dtype=False)
    assert probability_column.to_pydict() == {"probability": expected["probability"].tolist()}


def test_lookup_command_prints_matching_rows(store):
    top = store.table("gene_scores").iloc[0]
    stdout = run_cli("lookup", store.location, gene=top["symbol"]).stdout
    assert f"{top['signal_id']} {top['symbol']} 1 {top['probability']:.3g}" in " ".join(
        stdout.split()
    )
    rows = read_cli_table("lookup", store.location, region="2:1-9,000,000", table="signals")
    assert len(rows) == (store.table("signals")["chrom"] == "2").sum()
    assert "No study tested" in run_cli("lookup", store.location, variant="1:1").stderr
    assert "--gene" in run_cli("lookup", store.location, status=2).stderr
