"""Each method from file to tables, and the method selection for partial files."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.store.tables.finemap import BAYES_FACTORS

MB = 1_000_000


def get_set_rsids(store):
    return set(store.table("credible_sets").query("in_95")["rsid"])


def add_p_values(study):
    return study.assign(p=10 ** -neg_log10_p_from_z(study["beta"] / study["se"]))


def read_bayes_factors(store):
    return store.results.read_frame(BAYES_FACTORS, store.manifest.studies[0].get_result_keys())


@pytest.mark.parametrize(
    ("method", "signal_count"),
    [("gibbs", 2), ("susie", 2), ("susie-inf", 2), ("cojo", 2), ("abf", 1), ("pics", 1)],
)
def test_method_finds_expected_signals(make_region, method, signal_count):
    region = make_region()
    causal = [region.find_common_variant(150), region.find_common_variant(250)]
    store = region.run_finemap(
        region.simulate_study(dict(zip(causal, (18, 11), strict=True))), method=method
    )
    signals = store.table("signals")
    assert signals["method"].tolist() == [method] * signal_count
    assert {f"rs{index + 1}" for index in causal[:signal_count]} <= get_set_rsids(store)
    assert signals["coverage"].between(0.95, 1 + 1e-9).all()
    assert set(signals["panel"]) == {"panel"}
    assert len(read_bayes_factors(store)) == (0 if method == "pics" else signal_count)
    sets = store.table("credible_sets")
    # A sampled posterior is conditional on a proxy being causal, which grade A makes 95% certain.
    min_ratio = 0.95 if method == "gibbs" else 1
    assert (sets["pip"] >= min_ratio * sets["posterior"] - 1e-9).all()


def test_z_from_p_of_zero_is_flagged(make_region):
    region = make_region()
    study = add_p_values(region.simulate_study({region.find_common_variant(150): 45}))
    signals = region.run_finemap(study.drop(columns="se"), method="abf").table("signals")
    assert "inexact_z" in signals["flag_codes"].item()
    assert signals["grade"].item() >= "C"


@pytest.mark.parametrize("method", ["susie-inf", "cojo", "abf"])
def test_method_accepts_z_only_input(make_region, method):
    region = make_region()
    causal = region.find_common_variant(150)
    study = region.simulate_study({causal: 12})
    study = study.assign(z=study["beta"] / study["se"]).drop(columns=["beta", "se", "eaf", "n"])
    assert f"rs{causal + 1}" in get_set_rsids(region.run_finemap(study, method=method))


def test_abf_widens_prior_for_large_effect(make_region):
    region = make_region()
    causal = region.find_common_variant(150)
    study = region.simulate_study({causal: 9}).drop(columns="n")
    study[["beta", "se"]] *= 40
    store = region.run_finemap(study, method="abf", cases=60, controls=10_000)
    assert "widened_prior" in store.table("signals")["flag_codes"].item()
    assert f"rs{causal + 1}" in get_set_rsids(store)


@pytest.mark.parametrize(("columns", "method"), [(["beta", "se"], "abf"), (["beta"], "pics")])
def test_truncated_file_selects_single_signal_method(make_region, columns, method):
    region = make_region((0, 1, 2), (MB, 10 * MB, 20 * MB))
    causal = [region.find_common_variant(index) for index in (200, 600, 1000)]
    study = add_p_values(region.simulate_study(dict.fromkeys(causal, 25))).query("p < 1e-3")
    store = region.run_finemap(study[[*region.variants, "p", *columns]], method="cojo")
    signals = store.table("signals")
    assert set(signals["method"]) == {method}
    assert signals["locus_id"].nunique() == 3
    assert (signals["grade"] >= "C").all()
    assert {f"rs{index + 1}" for index in causal} <= get_set_rsids(store)
    assert len(read_bayes_factors(store)) == (0 if method == "pics" else len(signals))


def test_top_hits_get_panel_tags_and_one_set_per_signal(make_region):
    region = make_region()
    r2 = np.corrcoef(region.cohort) ** 2
    lead = int(np.argmax((r2 > 0.95).sum(axis=1)))
    proxy = next(index for index in np.flatnonzero(r2[lead] > 0.95) if index != lead)
    unlinked = next(index for index in range(150, 250) if r2[lead, index] < 0.001)
    hits = region.variants.loc[[lead, proxy, unlinked]].assign(p=[1e-20, 1e-19, 1e-12])
    store = region.run_finemap(hits)
    signals, sets = store.table("signals"), store.table("credible_sets")
    assert set(signals["rsid"]) == {f"rs{lead + 1}", f"rs{unlinked + 1}"}
    assert set(signals["method"]) == {"pics"}
    tags = sets[~sets["rsid"].isin(hits["rsid"])]
    assert tags["in_95"].any()
    assert tags["z"].isna().all()


def test_off_panel_top_hit_gets_singleton_set_with_grade_d(make_region):
    region = make_region((0, 1), (MB, 10 * MB))
    region.write_panel(keep=np.arange(800) != 200)
    store = region.run_finemap(
        region.variants.loc[[200, region.find_common_variant(600)]].assign(p=1e-12)
    )
    outside, inside = store.table("signals").itertuples()
    assert (outside.set_size, outside.grade, outside.mass_outside_panel) == (1, "D", 1)
    assert (inside.grade, inside.mass_outside_panel) == ("C", 0)


@pytest.mark.parametrize("method", ["gibbs", "susie", "susie-inf", "cojo", "abf"])
def test_prior_weights_rank_perfect_proxies(make_region, tmp_path, method):
    region = make_region()
    causal = region.find_common_variant(200)
    region.panel[causal + 1] = region.panel[causal]
    region.write_panel()
    study = region.simulate_study({causal: 12})
    study.loc[causal + 1, ["beta", "se", "eaf"]] = study.loc[causal, ["beta", "se", "eaf"]]
    weights = pd.DataFrame({"SNP": study["rsid"], "SNPVAR": 1e-8})
    weights.loc[causal + 1, "SNPVAR"] = 9e-8
    weights.drop(index=range(50)).to_csv(tmp_path / "weights.csv", index=False)
    store = region.run_finemap(study, method=method, prior_weights=tmp_path / "weights.csv")
    posterior = store.table("credible_sets").set_index("rsid")["posterior"]
    assert posterior[f"rs{causal + 2}"] / posterior[f"rs{causal + 1}"] == pytest.approx(9, rel=1e-3)


@pytest.mark.parametrize(
    ("corrupt_input", "message"),
    [
        (lambda weights: weights.assign(weight=-2.0), "not their logarithms"),
        (lambda weights: weights.assign(weight=0), "above zero"),
        (lambda weights: weights.assign(pos=weights["pos"] + 50 * MB), "same build"),
        (lambda weights: weights.drop(columns="weight"), "need a column prior_weight"),
        (lambda weights: pd.concat([weights, weights.assign(weight=2)]), "two different weights"),
    ],
)
def test_finemap_rejects_invalid_prior_weights(make_region, tmp_path, corrupt_input, message):
    region, path = make_region(), tmp_path / "weights.tsv"
    corrupt_input(region.variants.assign(weight=1)).to_csv(path, sep="\t", index=False)
    with pytest.raises(InputError, match=rf"weights\.tsv.*{message}"):
        region.run_finemap(region.simulate_study({200: 12}), prior_weights=path)
