"""COJO, ABF, PICS, clumping and SuSiE-inf against the tools that define them."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from locusmith.methods.abf import estimate_trait_sd, log_abf
from locusmith.methods.cojo import Cojo, compute_marginals
from locusmith.methods.credible_sets import MIN_PURITY, credible_set, purity
from locusmith.methods.ld import GenotypeLD
from locusmith.methods.loci.clumping import assign_clump_leads, get_lead_indices
from locusmith.methods.pics import pics
from locusmith.methods.pvalues import abs_z_from_neg_log10_p
from locusmith.methods.susie_inf import susie_inf
from tests.support.oracles import load_oracle_ld

PANELS = {
    "dense_constN": "chr20_eur503",
    "dense_messy": "chr20_eur503",
    "sparse_messy": "eur379_chr21_22",
}


def read_bim(oracle_directory, panel="chr20_eur503"):
    names = ["chrom", "snp", "cm", "pos", "a1", "a2"]
    return pd.read_csv(oracle_directory / f"genotypes/{panel}.bim", sep=r"\s+", names=names)


def compute_neg_log10_p(variants):
    return -np.log10(variants["pValueMantissa"]) - variants["pValueExponent"]


@dataclass
class WindowedLD:
    """GCTA treats variants beyond `window` bp as unlinked."""

    ld: GenotypeLD
    positions: np.ndarray
    window: int

    def between(self, rows, columns):
        in_window = np.abs(self.positions[rows, None] - self.positions[columns]) < self.window
        return self.ld.between(rows, columns) * in_window


def load_gcta_region(oracle_directory, case, window=10_000_000, collinearity=0.9):
    directory = oracle_directory / "cojo" / case
    variants = read_bim(oracle_directory, PANELS[case]).merge(
        pd.read_table(directory / "input.ma.gz"), left_on="snp", right_on="SNP"
    )
    for dropped in directory.glob("slct*.badsnps.gz"):
        variants = variants[~variants["snp"].isin(pd.read_table(dropped)["SNP"])]
    variants = variants.assign(sign=np.where(variants["A1"] == variants["a1"], 1, -1)).set_index(
        "snp"
    )
    statistics = compute_marginals(
        *(
            c.to_numpy()
            for c in (
                variants["b"] * variants["sign"],
                variants["se"],
                variants["freq"],
                variants["N"],
            )
        )
    )
    positions = (variants["chrom"] * 10**9 + variants["pos"]).to_numpy()
    ld = WindowedLD(
        load_oracle_ld(oracle_directory, variants.index, PANELS[case]), positions, window
    )
    return variants, statistics, Cojo(statistics, ld, collinearity=collinearity)


def assert_joint_effects_match(variants, cojo, selected, path):
    expected = pd.read_table(path)
    assert variants.index[selected].tolist() == expected["SNP"].tolist()
    joint = cojo.fit_joint(selected)
    np.testing.assert_allclose(
        joint.beta * variants["sign"].iloc[selected], expected["bJ"], rtol=1e-3
    )
    np.testing.assert_allclose(joint.se, expected["bJ_se"], rtol=1e-3)


@pytest.mark.parametrize("case", PANELS)
@pytest.mark.parametrize(
    ("name", "p", "options"),
    [
        ("slct", 5e-8, {}),
        ("slct_p1e-5", 1e-5, {}),
        ("slct_collinear0.5", 5e-8, {"collinearity": 0.5}),
        ("slct_wind100", 5e-8, {"window": 100_000}),
    ],
)
def test_cojo_selection_matches_gcta(oracle_directory, case, name, p, options):
    variants, _, cojo = load_gcta_region(oracle_directory, case, **options)
    selected = cojo.select(float(abs_z_from_neg_log10_p(-np.log10(p))), 1000)
    assert_joint_effects_match(
        variants, cojo, selected, oracle_directory / f"cojo/{case}/{name}.jma.cojo.gz"
    )


@pytest.mark.parametrize("case", PANELS)
def test_conditional_and_joint_statistics_match_gcta(oracle_directory, case):
    directory = oracle_directory / "cojo" / case
    variants, statistics, cojo = load_gcta_region(oracle_directory, case)

    def read_snp_indices(name):
        return sorted(variants.index.get_indexer((directory / name).read_text().split()))

    assert_joint_effects_match(
        variants, cojo, read_snp_indices("joint.snplist"), directory / "joint.jma.cojo.gz"
    )
    expected = pd.read_table(directory / "cond.cma.cojo.gz")
    indices = variants.index.get_indexer(expected["SNP"])
    z = (
        cojo.compute_conditional(read_snp_indices("cond.snplist")).z * variants["sign"].to_numpy()
    )[indices]
    np.testing.assert_allclose(z, expected["bC"] / expected["bC_se"], rtol=1e-3, atol=1e-4)
    tested = expected["bC"].notna()
    np.testing.assert_allclose(statistics.se[indices][tested], expected["bC_se"][tested], rtol=1e-3)


@pytest.mark.parametrize("case", ["H0", "H4", "H4weak", "H4huge"])
def test_bayes_factors_match_coloc(oracle_directory, case):
    for trait, column, sd in [
        ("cc", "beta", 0.2),
        ("quant", "beta", 0.255),
        ("quant", "beta_maf", 0),
    ]:
        variants = pd.read_table(oracle_directory / f"finemap_abf/{case}_{trait}.tsv.gz").dropna()
        se = np.sqrt(variants["varbeta"].to_numpy())
        information = (2 * 20_000 * variants["maf"] * (1 - variants["maf"])).to_numpy()
        log_bf = log_abf(
            variants["beta"].to_numpy() / se, se, sd or 0.15 * estimate_trait_sd(se, information)
        )
        np.testing.assert_allclose(log_bf, variants[f"lABF.{column}"], atol=1e-5)
        expected = variants[f"SNP.PP.{column}"]
        np.testing.assert_allclose(softmax(log_bf), expected / expected.sum(), atol=1e-6)


def test_pics_matches_gentropy(oracle_directory):
    variants = pd.read_table(oracle_directory / "pics/input.tsv.gz")
    expected = pd.read_table(oracle_directory / "pics/expected.tsv.gz")
    variants = variants.merge(expected, how="left").fillna({"posteriorProbability": 0})
    for _, tags in variants.groupby("studyId"):
        posterior = pics(compute_neg_log10_p(tags).iloc[0], tags["r2"].to_numpy())
        np.testing.assert_allclose(posterior, tags["posteriorProbability"], atol=1e-6)
        assert len(credible_set(posterior)) == tags["is95CredibleSet"].eq(other=True).sum()


def test_window_clumping_matches_gentropy(oracle_directory):
    variants = pd.read_table(oracle_directory / "window_clump/input.tsv.gz")
    variants = variants.assign(
        genome_position=variants["chromosome"] * 10**9 + variants["position"]
    ).sort_values("genome_position")
    runs = pd.read_table(oracle_directory / "window_clump/expected.tsv.gz")
    for (distance, p), expected in runs.groupby(["distance", "p_threshold"]):
        hits = variants[compute_neg_log10_p(variants) >= -np.log10(p)]
        leads = get_lead_indices(
            assign_clump_leads(
                hits["genome_position"].to_numpy(), compute_neg_log10_p(hits).to_numpy(), distance
            )
        )
        assert set(hits["variantId"].iloc[leads]) == set(expected["variantId"])


@pytest.mark.parametrize("case", ["null", "two", "five", "polygenic"])
def test_susie_inf_matches_gentropy(oracle_directory, case):
    directory = oracle_directory / "susie_inf" / case
    variants = pd.read_table(directory / "input.tsv.gz")
    expected = json.loads((directory / "moments.fit.json").read_text())
    ld = load_oracle_ld(oracle_directory, variants["snp"])
    fit = susie_inf(variants["z"].to_numpy(), ld, n=50_000, max_effects=10)
    gentropy_variants = pd.read_table(directory / "moments.variants.tsv.gz")
    assert fit.residual_variance == pytest.approx(expected["sigmasq"], rel=1e-4)
    assert fit.infinitesimal_variance / 50_000 == pytest.approx(expected["tausq"], abs=1e-7)
    # gentropy's optimiser cannot reach a prior variance of zero, so its null effects still add to
    # each PIP and slightly shrink the real ones. In "polygenic" no effect is null.
    pip_tolerance, posterior_tolerance = (0.001, 0.001) if case == "polygenic" else (0.035, 0.011)
    np.testing.assert_allclose(fit.pip, gentropy_variants["pip"], atol=pip_tolerance)
    pure = [e for e in fit.effects if purity(credible_set(e.posterior), ld) >= MIN_PURITY]
    assert len(pure) == len(expected["credible_sets_95"])
    for effect in pure:
        differences = [
            np.abs(effect.posterior - gentropy_variants[f"PIP{i}"]).max() for i in range(1, 11)
        ]
        assert min(differences) < posterior_tolerance
        members = set(variants["snp"][credible_set(effect.posterior)])
        assert min(len(members ^ set(other)) for other in expected["credible_sets_95"]) <= 1
