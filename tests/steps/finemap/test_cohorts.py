"""Joint fine-mapping of cohorts, and each signal's effects in them."""

import numpy as np
import pytest

from tests.support.ancestries import (
    BLOCK_SIZE,
    SAMPLE_SIZES,
    build_variants,
    find_common_variants,
    run_cohorts,
    simulate_ancestries,
    simulate_cohort,
    write_ancestry_panel,
)
from tests.support.panels import write_bed

POSITIONS = build_variants()["pos"].to_numpy()
COMMON = find_common_variants()


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    return write_ancestry_panel(tmp_path_factory.mktemp("panel") / "three")


def assert_one_set_for_each(store, causal_indices):
    members = store.table("credible_sets").query("in_95")
    assert members["signal_id"].nunique() == len(causal_indices)
    assert set(POSITIONS[causal_indices]) <= set(members["pos"])


def test_heterogeneous_effect_is_one_signal(tmp_path, panel):
    """In the meta-analysis, mixed LD mispredicts the proxies of an effect that differs."""
    shared, heterogeneous = COMMON[0], COMMON[1:7]
    sizes = {"EUR": 0.12, "EAS": 0.0, "AFR": 0.06}
    cohorts = {
        name: simulate_cohort(name, {shared: 0.08} | dict.fromkeys(heterogeneous, size))
        for name, size in sizes.items()
    }
    store = run_cohorts(tmp_path, cohorts, {}, **panel)
    assert_one_set_for_each(store, COMMON[:7])
    effects = store.table("cohort_effects").merge(store.table("signals")[["signal_id", "pos"]])
    assert len(effects) == 7 * len(sizes)
    is_shared = effects["pos"] == POSITIONS[shared]
    expected = np.where(is_shared, 0.08, effects["cohort"].map(sizes))
    assert (np.abs(effects["beta"] - expected) < 3.5 * effects["se"]).all()
    assert (effects.loc[is_shared, "heterogeneity_p"] > 0.01).all()
    assert (effects.loc[~is_shared, "heterogeneity_i2"] > 0.95).all()


def test_effects_are_conditional_on_neighbouring_signals(tmp_path, panel):
    factors = [ancestry.factor for ancestry in simulate_ancestries().values()]
    first = COMMON[0]
    block = np.arange(BLOCK_SIZE) + first // BLOCK_SIZE * BLOCK_SIZE
    variance = np.array([(factor[block] ** 2).sum(axis=1) for factor in factors])
    slopes = (
        np.array([factor[block] @ factor[first] for factor in factors])
        / variance[:, [first - block[0]]]
    )
    second = block[np.argmax(np.ptp(slopes, axis=0) * (variance.min(axis=0) > 0.3))]
    cohorts = {name: simulate_cohort(name, {first: 0.15, second: 0.15}) for name in SAMPLE_SIZES}
    effects = run_cohorts(tmp_path, cohorts, {}, **panel).table("cohort_effects")
    assert set(effects["variant_id"]) == {f"1_{POSITIONS[index]}_A_G" for index in (first, second)}
    assert (np.abs(effects["marginal_beta"] - 0.15) > 5 * effects["marginal_se"]).any()
    assert (np.abs(effects["beta"] - 0.15) < 3 * effects["se"]).all()


def test_causal_variant_that_one_cohort_did_not_test(tmp_path, panel):
    causal = COMMON[:8]
    cohorts = {name: simulate_cohort(name, dict.fromkeys(causal, 0.1)) for name in SAMPLE_SIZES}
    cohorts["EAS"] = cohorts["EAS"].drop(causal)
    store = run_cohorts(tmp_path, cohorts, {}, **panel)
    assert_one_set_for_each(store, causal)
    effects = store.table("cohort_effects").set_index(["variant_id", "cohort"])["beta"]
    assert effects[f"1_{POSITIONS[causal[0]]}_A_G"].isna().tolist() == [False, True, False]


def test_causal_variant_that_one_panel_does_not_have(tmp_path, panel):
    causal = COMMON[:8]
    cohorts = {name: simulate_cohort(name, dict.fromkeys(causal, 0.1)) for name in SAMPLE_SIZES}
    dosages = np.delete(simulate_ancestries()["AFR"].panel, causal, axis=0)
    sparse_panel = write_bed(tmp_path / "sparse", build_variants().drop(causal), dosages)
    store = run_cohorts(tmp_path, cohorts, {"AFR": {"ld": sparse_panel}}, **panel)
    assert set(POSITIONS[causal]) <= set(store.table("credible_sets").query("in_95")["pos"])
