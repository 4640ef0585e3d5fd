"""Every method returns a credible set for degenerate loci."""

import numpy as np
import pytest

from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.settings.finemap import FinemapSettings
from locusmith.simulate.association import LocusSimulator
from locusmith.steps.finemap.abf import find_abf_signal
from locusmith.steps.finemap.cojo import find_cojo_signals
from locusmith.steps.finemap.gibbs import find_gibbs_signals
from locusmith.steps.finemap.loci import Study
from locusmith.steps.finemap.susie import find_susie_inf_signals, find_susie_signals

QUANTITATIVE = Study()
METHODS = {
    "gibbs": find_gibbs_signals,
    "susie": find_susie_signals,
    "susie-inf": find_susie_inf_signals,
    "abf": lambda variants, ld, settings: [find_abf_signal(variants, ld, QUANTITATIVE, settings)],
    "cojo": lambda variants, ld, settings: find_cojo_signals(
        variants, ld, QUANTITATIVE, settings, min_z=3.5, max_signals=10
    ),
}


def simulate_edge_case_locus(simulator, rng):
    """Return a study and its LD with random size, effect sizes, missing values and invalid z."""
    effects = np.zeros(400)
    effects[rng.integers(400, size=3)] = rng.normal(0, rng.choice([0, 4, 20, 150]), 3)
    size = rng.choice([1, 2, 5, 30, 150])
    indices = rng.integers(400 - size) + np.arange(size)
    study = simulator.simulate_study(rng, effects).loc[indices].reset_index(drop=True)
    study["z"] = study["z"].mask(rng.random(size) < rng.choice([0, 0.2]), rng.normal(0, 10, size))
    study["n"] = rng.choice([60, 200_000]) * rng.uniform(rng.choice([0.05, 1]), 1, size)
    study["beta"] = study["z"] * study["se"]
    for name in ("n", "eaf", "se"):
        study[name] = study[name].mask(rng.random(size) < rng.choice([0, 0, 0.3, 1]))
    in_panel = rng.random(size) < rng.choice([1, 1, 0.5, 0.05])
    dosages = simulator.segment.panel[indices, : rng.choice([20, 400])]
    study["panel_row"] = np.where(in_panel, indices, -1)
    study["panel_eaf"] = np.where(in_panel, dosages.mean(axis=1) / 2, np.nan)
    return study, GenotypeLD(standardise(dosages[in_panel])) if in_panel.any() else None


@pytest.mark.parametrize("in_sample", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_returns_normalised_posteriors(segments, method, in_sample):
    simulator = LocusSimulator(segments[0])
    for seed in range(60):
        study, ld = simulate_edge_case_locus(simulator, np.random.default_rng(seed))
        signals = METHODS[method](study, ld, FinemapSettings(in_sample_ld=in_sample))
        assert signals, seed
        for signal in signals:
            assert signal.posterior.sum() == pytest.approx(1), seed
