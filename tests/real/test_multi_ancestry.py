"""Joint fine-mapping against saved results of MultiSuSiE and SuSiEx, on a simulated locus."""

import numpy as np
import pandas as pd

from locusmith.methods.credible_sets import credible_set
from locusmith.methods.gibbs.blocks import select_anchors
from locusmith.methods.gibbs.fit import fit_region, get_min_ld_variance
from locusmith.methods.gibbs.joint import CohortRegion
from locusmith.methods.gibbs.region import Region
from locusmith.methods.ld_matrix import MatrixLD


def test_sets_agree_with_peers_under_the_study_ld(oracle_directory):
    directory = oracle_directory / "multi_ancestry"
    study, peers = (
        pd.read_csv(directory / f"{name}.tsv", sep="\t") for name in ("input", "output_python")
    )
    beta, se, eaf = (
        study[[f"{name}1", f"{name}2"]].to_numpy().T for name in ("beta", "se", "freq")
    )
    matrices = np.array([np.loadtxt(directory / f"study_ld{number}.tsv.gz") for number in (1, 2)])
    scales = np.sqrt(se**-2 / (se**-2).sum(axis=0))

    def build_region(z, matrix, frequencies):
        ld = MatrixLD(matrix, 100_000)
        variance, positions = get_min_ld_variance(ld, in_sample=True), study["pos"].to_numpy()
        return Region(z, ld, positions, variance, np.full(len(z), variance), frequencies)

    mixed = np.einsum("cj,ck,cjk->jk", scales, scales, matrices)
    meta = build_region((scales * beta / se).sum(axis=0), mixed, eaf.mean(axis=0))
    cohorts = [
        CohortRegion(
            build_region(beta[c] / se[c], matrices[c], eaf[c]),
            np.ones(len(study), bool),
            se[c] ** -2,
        )
        for c in range(2)
    ]
    fit = fit_region(meta, *select_anchors(meta), cohorts)
    actual = sorted(sorted(credible_set(signal.posterior).tolist()) for signal in fit.signals)
    for peer in ("multisusie", "susiex"):
        sets = peers[peers[f"{peer}_study_set"] > 0].groupby(f"{peer}_study_set").groups
        assert actual == sorted(members.tolist() for members in sets.values())
