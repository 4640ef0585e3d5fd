"""Failure modes of fine-mapping with an external LD panel, on simulated loci."""

from functools import partial

import numpy as np
import pytest

from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.methods.susie import susie
from locusmith.settings.finemap import FinemapSettings
from locusmith.simulate.association import LocusSimulator
from locusmith.simulate.haplotypes import simulate_segment
from locusmith.steps.finemap import qc_flags
from locusmith.steps.finemap import susie as susie_step
from locusmith.steps.finemap.cojo import find_cojo_signals
from locusmith.steps.finemap.gibbs import find_gibbs_signals
from locusmith.steps.finemap.loci import Study
from locusmith.steps.finemap.susie import find_susie_inf_signals, find_susie_signals

DEFAULT, IN_SAMPLE = FinemapSettings(), FinemapSettings(in_sample_ld=True)


@pytest.fixture(params=[find_gibbs_signals, find_susie_signals], ids=["gibbs", "susie"])
def find_signals(request):
    return request.param


@pytest.fixture(scope="module")
def simulators(segments):
    return [LocusSimulator(segment) for segment in segments]


@pytest.fixture(scope="module")
def simulator(simulators):
    return simulators[0]


@pytest.fixture(scope="module")
def ld_block(simulator):
    """Indices of a common variant with many proxies, and of those proxies by decreasing r2."""
    r2 = np.corrcoef(simulator.segment.cohort) ** 2
    common = np.abs(simulator.segment.cohort.mean(axis=1) - 1) < 0.6
    lead = int(np.argmax((r2 > 0.8).sum(axis=1) * common))
    return [
        lead,
        *(index for index in np.argsort(-r2[lead]) if index != lead and r2[lead, index] > 0.8),
    ]


def simulate_study(simulator, effects, seed=0, **options):
    true_effects = np.zeros(len(simulator.segment.positions))
    true_effects[list(effects)] = list(effects.values())
    return simulator.simulate_study(np.random.default_rng(seed), true_effects, **options)


def find_unlinked_variant(simulator, index):
    """Return the index of a common variant that is not in LD with the one at `index`."""
    r = np.abs(np.corrcoef(simulator.segment.cohort)[index])
    return int(np.argmin(r + (np.abs(simulator.segment.cohort.mean(axis=1) - 1) > 0.6)))


def get_set_members(signal):
    return set(signal.set_indices.tolist())


def join_flag_texts(signals):
    return " | ".join(flag.text for signal in signals for flag in signal.flags)


def remove_from_panel(simulator, study, removed_indices):
    """Return the study and the LD for a panel without the variants at `removed_indices`."""
    in_panel = ~np.isin(study.index, removed_indices)
    study = study.assign(
        panel_row=np.where(in_panel, study["panel_row"], -1),
        panel_eaf=study["panel_eaf"].where(in_panel),
    )
    return study, GenotypeLD(simulator.panel_ld.genotypes[in_panel])


def measure_coverage_and_power(
    simulators,
    settings,
    corrupt_input=lambda rng, study: study,
    partial_fraction=0.0,
    find_locus_signals=find_susie_signals,
):
    rng, covered, detected = np.random.default_rng(7), [], []
    for simulator in simulators * 12:
        size = len(simulator.segment.positions)
        causal = rng.choice(size, 2, replace=False).tolist()
        effects = dict(zip(causal, rng.uniform(10, 40, 2), strict=True))
        study = simulate_study(
            simulator, effects, rng, is_partial=rng.random(size) < partial_fraction
        )
        sets = list(
            map(
                get_set_members,
                find_locus_signals(corrupt_input(rng, study), simulator.panel_ld, settings),
            )
        )
        covered += [not credible_set_members.isdisjoint(causal) for credible_set_members in sets]
        detected += [
            any(index in credible_set_members for credible_set_members in sets) for index in causal
        ]
    return np.mean(covered), np.mean(detected)


def swap_random_alleles(rng, study):
    return study.assign(z=np.where(rng.random(len(study)) < 0.02, -1, 1) * study["z"])


@pytest.mark.parametrize(
    "scenario",
    [
        {},
        {"partial_fraction": 1 / 3},
        {"partial_fraction": 1 / 3, "corrupt_input": lambda _, study: study.assign(n=np.nan)},
        {"corrupt_input": swap_random_alleles},
    ],
    ids=["small panel", "variable N", "variable N unstated", "swapped alleles"],
)
def test_susie_is_calibrated_only_with_corrections(simulators, scenario):
    coverage, power = measure_coverage_and_power(simulators, DEFAULT, **scenario)
    assert coverage > 0.9
    assert power > 0.8
    assert measure_coverage_and_power(simulators[:1], IN_SAMPLE, **scenario)[0] < 0.7


def test_method_does_not_split_strong_signal(find_signals, simulator, ld_block):
    study = simulate_study(simulator, {ld_block[0]: 80})
    (signal,) = find_signals(study, simulator.panel_ld, DEFAULT)
    assert ld_block[0] in get_set_members(signal)
    assert not signal.flags


def test_method_flags_external_ld_passed_as_in_sample(find_signals, simulator, ld_block):
    study = simulate_study(simulator, {ld_block[0]: 60})
    assert qc_flags.NOT_IN_SAMPLE in find_signals(study, simulator.panel_ld, IN_SAMPLE)[0].flags
    assert not join_flag_texts(find_signals(study, simulator.cohort_ld, IN_SAMPLE))


def test_method_flags_ancestry_mismatch_without_false_signals(
    find_signals,
):
    simulator = LocusSimulator(simulate_segment(np.random.default_rng(3), 400, 1500, 400, fst=0.1))
    common = np.flatnonzero(np.abs(simulator.segment.cohort.mean(axis=1) - 1) < 0.6)
    for causal in common[:: len(common) // 4]:
        (signal,) = find_signals(
            simulate_study(simulator, {causal: 25}), simulator.panel_ld, DEFAULT
        )
        assert causal in get_set_members(signal)
        assert qc_flags.ANCESTRY_MISMATCH in signal.flags


def test_method_falls_back_to_single_signal_for_random_ld_signs(find_signals, simulator, ld_block):
    study = simulate_study(simulator, {ld_block[0]: 30})
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (len(study), 1))
    (signal,) = find_signals(study, GenotypeLD(simulator.panel_ld.genotypes * signs), DEFAULT)
    assert ld_block[0] in get_set_members(signal)
    assert qc_flags.UNUSABLE_LD in signal.flags


@pytest.mark.parametrize("block_index", [0, 2], ids=["the causal variant", "a proxy"])
def test_method_flags_and_corrects_swapped_allele(find_signals, simulator, ld_block, block_index):
    study = simulate_study(
        simulator, {ld_block[0]: 20, find_unlinked_variant(simulator, ld_block[0]): 12}
    )
    clean = find_signals(study, simulator.panel_ld, DEFAULT)
    study.loc[ld_block[block_index], "z"] *= -1
    signals = find_signals(study, simulator.panel_ld, DEFAULT)
    assert list(map(get_set_members, signals)) == list(map(get_set_members, clean))
    assert (
        f"swapped at 1_{study['pos'][ld_block[block_index]]}_A_G; their signs were"
        in join_flag_texts(signals)
    )
    (in_sample, *_) = find_signals(study, simulator.cohort_ld, IN_SAMPLE)
    assert "swapped_alleles_uncorrected" in qc_flags.join_codes(in_sample.flags)


def test_method_flags_outlier_proxy_without_false_signal(find_signals, simulator, ld_block):
    study = simulate_study(simulator, {ld_block[0]: 20})
    study.loc[ld_block[1], "z"] = 1.0
    (signal,) = find_signals(study, simulator.panel_ld, DEFAULT)
    assert f"contradict the z of 1_{study['pos'][ld_block[1]]}_A_G" in join_flag_texts([signal])


def test_method_flags_outlier_lead(find_signals, simulator, ld_block):
    study = simulate_study(simulator, {})
    study.loc[ld_block[0], "z"] = 9.0
    (signal,) = find_signals(study, simulator.panel_ld, DEFAULT)
    assert qc_flags.OUTLIER_LEAD in signal.flags


def test_method_accepts_missing_calls_and_monomorphic_variants(find_signals, simulator, ld_block):
    rng, dosages = np.random.default_rng(0), simulator.segment.panel.copy()
    dosages[rng.random(dosages.shape) < 0.03] = -1
    dosages[ld_block[1]] = 0
    study = simulate_study(simulator, {ld_block[0]: 20})
    study.loc[ld_block[1], "panel_eaf"] = 0
    (signal,) = find_signals(study, GenotypeLD(standardise(dosages)), DEFAULT)
    assert ld_block[0] in get_set_members(signal)
    assert ld_block[1] in signal.variant_indices


def test_method_retains_causal_variant_outside_panel(find_signals, simulator, ld_block):
    study, ld = remove_from_panel(simulator, simulate_study(simulator, {ld_block[0]: 30}), ld_block)
    (signal,) = find_signals(study, ld, DEFAULT)
    assert ld_block[0] in get_set_members(signal)
    assert qc_flags.OFF_PANEL_LEAD in signal.flags
    (signal,) = find_signals(remove_from_panel(simulator, study, study.index)[0], None, DEFAULT)
    assert ld_block[0] in get_set_members(signal)
    assert qc_flags.NO_LD in signal.flags


def test_method_downgrades_signals_on_sparse_panel(find_signals, simulator, ld_block):
    causal = [ld_block[0], find_unlinked_variant(simulator, ld_block[0])]
    study = simulate_study(simulator, dict(zip(causal, (20, 14), strict=True)))
    assert not any(signal.tags_only for signal in find_signals(study, simulator.panel_ld, DEFAULT))
    signals = find_signals(
        *remove_from_panel(simulator, study, study.index[::2].difference(causal)), DEFAULT
    )
    assert [signal.grade for signal in signals] == ["C", "C"]
    # A set claims its coverage only if the variants outside the panel could compete for it.
    assert all(signal.tags_only or len(signal.posterior) == len(study) for signal in signals)


def test_method_flags_set_with_low_purity(find_signals, simulator):
    study = simulate_study(simulator, {})
    for settings in (DEFAULT, IN_SAMPLE):
        (signal,) = find_signals(study, simulator.cohort_ld, settings)
        assert qc_flags.LOW_PURITY in signal.flags


def test_susie_reports_signal_cap_and_non_convergence(simulator, ld_block, monkeypatch):
    study = simulate_study(
        simulator, {ld_block[0]: 20, find_unlinked_variant(simulator, ld_block[0]): 14}
    )
    uncapped = find_susie_signals(study, simulator.panel_ld, DEFAULT)[0]
    assert (uncapped.converged, uncapped.at_cap) == (True, False)
    (capped,) = find_susie_signals(study, simulator.panel_ld, FinemapSettings(max_signals=1))
    assert capped.at_cap
    assert qc_flags.MAX_SIGNALS_REACHED in capped.flags
    monkeypatch.setattr(susie_step, "susie", partial(susie, max_rounds=1))
    stopped = find_susie_signals(study, simulator.panel_ld, DEFAULT)[0]
    assert stopped.converged is False
    assert qc_flags.NOT_CONVERGED in stopped.flags


def test_method_is_invariant_to_allele_coding(find_signals, simulator, ld_block):
    study = simulate_study(
        simulator, {ld_block[0]: 20, find_unlinked_variant(simulator, ld_block[0]): 14}
    )
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), len(study))
    recoded = study.assign(
        z=study["z"] * signs, **{f: 0.5 + signs * (study[f] - 0.5) for f in ("eaf", "panel_eaf")}
    )
    ld = GenotypeLD(simulator.panel_ld.genotypes * signs[:, None])
    pairs = (
        find_signals(study, simulator.panel_ld, DEFAULT),
        find_signals(recoded, ld, DEFAULT),
    )
    for expected, actual in zip(*pairs, strict=True):
        np.testing.assert_allclose(expected.posterior, actual.posterior, atol=1e-6)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_method_accepts_locus_with_few_variants(find_signals, simulator, ld_block, size):
    indices = sorted(ld_block[:size])
    study = simulate_study(simulator, {ld_block[0]: 12}).loc[indices].reset_index(drop=True)
    (signal,) = find_signals(study, GenotypeLD(simulator.panel_ld.genotypes[indices]), DEFAULT)
    assert indices.index(ld_block[0]) in get_set_members(signal)


@pytest.mark.parametrize("settings", [DEFAULT, IN_SAMPLE])
def test_method_returns_set_when_no_effect_is_fitted(find_signals, simulator, settings):
    study = simulate_study(simulator, {})
    (signal,) = find_signals(study.assign(z=study["z"] / 2), simulator.panel_ld, settings)
    assert qc_flags.LOW_PURITY in signal.flags


def test_susie_inf_is_calibrated_with_external_panel(simulators):
    coverage, power = measure_coverage_and_power(
        simulators, DEFAULT, find_locus_signals=find_susie_inf_signals
    )
    assert coverage > 0.9
    assert power > 0.8


def test_cojo_adjusts_secondary_signal_for_variable_sample_size(simulator, ld_block):
    effects = {find_unlinked_variant(simulator, ld_block[0]): 40, ld_block[0]: 20}
    study = simulate_study(simulator, effects, is_partial=np.arange(400) == ld_block[0])
    signals = find_cojo_signals(
        study, simulator.panel_ld, Study(), DEFAULT, min_z=5.45, max_signals=10
    )
    assert any(ld_block[0] in get_set_members(signal) for signal in signals)
