"""TWAS from summary statistics against the regression on predicted expression."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.twas import twas_z
from locusmith.simulate.haplotypes import simulate_segment
from tests.support.signals import run_through_stage, write_coding_gene_gtf, write_input_table

SAMPLE_SIZE = 400
GENES = ["ENSG00000000001", "ENSG00000000002"]
MODELS = {GENES[0]: {10: 0.5, 40: -0.3, 41: 0.1}, GENES[1]: {150: 0.4, 170: 0.2}}


class Cohort:
    """A simulated cohort in which the first gene's expression raises a trait."""

    def __init__(self, directory):
        rng = np.random.default_rng(3)
        segment = simulate_segment(rng, 200, SAMPLE_SIZE, 2)
        self.dosages, self.directory = segment.cohort.astype(float), directory
        expression = self.predict_expression(MODELS[GENES[0]])
        self.trait = 0.5 * expression / expression.std() + rng.standard_normal(SAMPLE_SIZE)
        self.variants = pd.DataFrame({"chrom": "1", "pos": segment.positions}).assign(
            rsid=[f"rs{i + 1}" for i in range(200)], effect_allele="G", other_allele="A"
        )
        self.gwas = self.variants.assign(z=list(map(self.compute_z, self.dosages)))
        write_bed_files(
            directory / "panel", self.variants, pack_dosages(segment.cohort), SAMPLE_SIZE
        )

    def predict_expression(self, model):
        return np.array([*model.values()]) @ self.dosages[list(model)]

    def compute_z(self, predictor):
        return np.sqrt(SAMPLE_SIZE) * np.corrcoef(predictor, self.trait)[0, 1]

    def write_predictdb(self, name, models, build="b38", shift=0):
        """Write a PredictDB file, with the weights of odd-indexed variants for the other allele."""
        ids = [f"chr1_{pos + shift}_A_G_{build}" for pos in self.variants["pos"]]
        sign = (-1) ** np.arange(200)
        weights = [
            (gene, f"rs{i + 1}", ids[i], *"AG"[:: sign[i]], weight * sign[i])
            for gene, model in models.items()
            for i, weight in model.items()
        ]
        columns = ["gene", "rsid", "varID", "ref_allele", "eff_allele", "weight"]
        with closing(sqlite3.connect(path := self.directory / f"{name}.db")) as db:
            pd.DataFrame(weights, columns=columns).to_sql("weights", db, if_exists="replace")
            extra = pd.DataFrame({"gene": list(models), "genename": "X"})
            extra.to_sql("extra", db, if_exists="replace")
        covariance = np.cov(self.dosages * sign[:, None])
        entries = [
            (gene, ids[i], ids[j], covariance[i, j])
            for gene, model in models.items()
            for i in model
            for j in model
            if i <= j
        ]
        table = pd.DataFrame(entries, columns=["GENE", "RSID1", "RSID2", "VALUE"])
        table.to_csv(path.with_suffix(".txt.gz"), sep=" ", index=False)
        return path


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return Cohort(tmp_path_factory.mktemp("twas"))


def run_twas(directory, gwas, weights, **options):
    store = run_through_stage(
        "twas",
        write_input_table(directory, "g", gwas),
        twas=weights,
        out=directory / "store",
        **options,
    )
    codes = set(store.table("notes").query("stage == 'twas'")["code"])
    assert codes == {"twas_weight_overlap", "twas_significant_count"}
    return store.table("twas")


def test_twas_reports_z_best_tissue_and_significance(cohort, tmp_path):
    weaker = {GENES[0]: {10: 0.5, 100: 0.3}}
    files = [cohort.write_predictdb("mashr_Liver", MODELS), cohort.write_predictdb("Lung", weaker)]
    associations = run_twas(tmp_path, cohort.gwas, files)
    models = [MODELS[GENES[0]], weaker[GENES[0]], MODELS[GENES[1]]]
    np.testing.assert_allclose(
        associations["z"], [cohort.compute_z(cohort.predict_expression(m)) for m in models]
    )
    assert associations["tissue"].tolist() == ["Liver", "Lung", "Liver"]
    assert associations["best"].tolist() == [True, False, True]
    assert set(associations["direction_check"]) == {"not verified"}
    assert (
        associations["significant"].tolist()
        == (associations["neg_log10_p"] > np.log10(3 / 0.05)).tolist()
    )
    assert set(associations["significant"]) == {True, False}


def test_twas_matches_by_rsid_without_positions_or_across_builds(cohort, tmp_path):
    expected = [cohort.compute_z(cohort.predict_expression(model)) for model in MODELS.values()]
    rsid_only = cohort.gwas.drop(columns=["chrom", "pos"])
    associations = run_twas(
        tmp_path, rsid_only, [cohort.write_predictdb("Liver", MODELS)], study_id="rsid_only"
    )
    np.testing.assert_allclose(associations["z"], expected)
    associations = run_twas(
        tmp_path, cohort.gwas, [cohort.write_predictdb("Old", MODELS, "b37", shift=5000)]
    )
    np.testing.assert_allclose(associations["z"], expected * 2)


def test_missing_variants_reduce_weight_share(cohort, tmp_path):
    model = MODELS[GENES[0]] | {10: 2.0}
    weights = cohort.write_predictdb("Liver", MODELS | {GENES[0]: model})
    associations = run_twas(tmp_path, cohort.gwas.drop([10, 150, 170]), [weights])
    assert associations["n_used"].tolist() == [2, 0]
    contributions = {i: weight**2 * cohort.dosages[i].var() for i, weight in model.items()}
    assert associations["weight_share"].tolist() == pytest.approx(
        [1 - contributions[10] / sum(contributions.values()), 0]
    )
    assert associations["status"].tolist() == ["few_weights", "no_variants"]
    assert associations.loc[0, "z"] == pytest.approx(
        cohort.compute_z(cohort.predict_expression({40: -0.3, 41: 0.1}))
    )
    assert not associations["significant"].any()


def test_twas_rejects_low_weight_overlap(cohort, tmp_path):
    shifted = cohort.gwas.drop(columns="rsid").assign(pos=cohort.gwas["pos"] + 1)
    with pytest.raises(InputError, match=r"only 0 of the 5 weights of Liver\.db"):
        run_twas(tmp_path, shifted, [cohort.write_predictdb("Liver", MODELS)])


def test_twas_rejects_unreadable_weights(cohort, tmp_path):
    without_covariances = shutil.copy(cohort.write_predictdb("Liver", MODELS), tmp_path)
    with pytest.raises(InputError, match=r"beside it, as Liver\.txt\.gz"):
        run_twas(tmp_path, cohort.gwas, [without_covariances])
    for name in "bad.db", "bad.txt", "bad.RDat":
        (tmp_path / name).write_text("not weights\n" * 20)
    for name, cause in {"db": "not a PredictDB", "txt": "takes a", "RDat": "not a FUSION"}.items():
        with pytest.raises(InputError, match=cause):
            run_twas(tmp_path, cohort.gwas, [tmp_path / f"bad.{name}"])


def test_twas_z_is_nan_when_weights_cancel():
    assert np.isnan(twas_z(np.array([3.0, 3.1]), np.array([1.0, -1]), np.ones((2, 2))))


def test_twas_excludes_proxies_of_coding_variants(cohort, tmp_path):
    lead = cohort.gwas["z"].abs().argmax()
    r2 = np.corrcoef(cohort.dosages)[lead] ** 2
    proxy, unlinked = np.argsort(-r2)[1], r2.argmin()
    assert r2[proxy] > 0.2
    weights = cohort.write_predictdb(
        "Liver", {GENES[0]: {proxy: 0.1, unlinked: 1}, GENES[1]: {lead: 1}}
    )
    position = cohort.gwas.loc[lead, "pos"]
    options = {
        "ld": cohort.directory / "panel",
        "genes": write_coding_gene_gtf(tmp_path, position, position + 2),
    }
    associations = run_twas(tmp_path, cohort.gwas, [weights], twas_exclude_coding=True, **options)
    assert associations["n_used"].tolist() == [1, 0]
    assert associations.loc[0, "z"] == pytest.approx(cohort.gwas.loc[unlinked, "z"])
    assert associations.loc[1, "status"] == "near_coding"
