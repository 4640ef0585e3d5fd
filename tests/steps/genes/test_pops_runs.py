"""PoPS from MAGMA's files to the store's tables."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.genes.magma import read_genes_out, read_genes_raw
from locusmith.ingest.pops_scores import ingest_pops_scores
from locusmith.steps.exports.magma import write_magma, write_pops
from locusmith.steps.genes.pops_explanation import OTHER_FEATURES, prioritise_genes
from locusmith.store.tables.genes import POPS
from locusmith_orchestrator.api import run_pops
from tests.support.cli import run_cli
from tests.support.genes import (
    simulate_annotation,
    simulate_gene_tests,
    write_gtf,
    write_magma_files,
)

GENES = simulate_annotation()
RNG = np.random.default_rng(0)
SETS = RNG.random((60, len(GENES))) < 0.1
SETS[:, -3:] = False  # genes without features
SIGNAL = 3.0 * SETS[0] + 1.0 * SETS[1]
TESTS = simulate_gene_tests(GENES, SIGNAL)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    lines = ("\t".join([f"set{k}", "", *GENES["symbol"][s]]) for k, s in enumerate(SETS))
    (directory / "sets.gmt").write_text("\n".join(lines))
    return {"genes": write_gtf(directory, GENES), "features": [directory / "sets.gmt"]}


@pytest.fixture
def run_on_tests(inputs, tmp_path):
    def run(tests, name="trait", kinds=("out", "raw"), **options):
        prefix = write_magma_files(tmp_path / name, tests, kinds)
        return run_pops(prefix, out=tmp_path / "store", **(inputs | options))

    return run


@pytest.fixture(scope="module")
def fitted_store(inputs, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fitted")
    return run_pops(
        write_magma_files(directory / "trait", TESTS), out=directory / "store", **inputs
    )


def get_scores(store, study="trait"):
    return store.table("pops", studies=[study]).set_index("gene_id")["score"]


def get_note_codes(store):
    return set(store.table("notes")["code"])


def test_pops_recovers_signal_and_omits_genes_without_features(fitted_store):
    scores = get_scores(fitted_store)
    assert set(scores.index) == set(GENES["gene_id"][SETS.any(axis=0)])
    assert scores.corr(pd.Series(SIGNAL, GENES["gene_id"])) > 0.9
    assert {"pops_feature_source", "pops_fit", "pops_accuracy"} == get_note_codes(fitted_store)


def test_rerun_without_features_keeps_pops(run_on_tests, fitted_store):
    run_on_tests(TESTS)
    assert get_scores(run_on_tests(TESTS, features=[])).equals(get_scores(fitted_store))
    # The stored features are fitted with the settings of the command.
    shrunk_scores = get_scores(run_on_tests(TESTS, features=[], pops_penalty=1e9))
    assert shrunk_scores.std() < 0.01 * get_scores(fitted_store).std()
    assert get_scores(run_on_tests(TESTS, features=[], without="features")).empty


def test_magma_import_computes_upper_tail_p_values(fitted_store):
    gene_tests = fitted_store.table("gene_tests").set_index("gene_id").loc[TESTS["gene_id"]]
    np.testing.assert_allclose(gene_tests["neg_log10_p"], TESTS["neg_log10_p"], atol=1e-3)


def test_pops_contributions_sum_to_score(fitted_store):
    terms, scores = fitted_store.table("pops_contributions"), get_scores(fitted_store)
    totals = terms.groupby("gene_id")["contribution"].sum()
    np.testing.assert_allclose(totals[scores.index], scores, atol=1e-6)
    top_gene_terms = terms[terms["gene_id"] == scores.idxmax()]
    assert top_gene_terms[["feature", "source"]].iloc[0].tolist() == ["set0", "sets"]
    assert top_gene_terms["feature"].iloc[-1] == OTHER_FEATURES


def test_pops_clusters_sum_to_prioritised_scores(fitted_store):
    clusters, genes = (
        fitted_store.table("pops_clusters"),
        fitted_store.table("pops").query("prioritised"),
    )
    assert len(genes) > 3
    assert clusters["contribution"].sum() == pytest.approx(genes["score"].sum(), rel=1e-4)
    assert clusters["top_features"].iloc[0].split("; ")[0] == "set0"
    assert clusters["n_features"].sum() == len(fitted_store.table("pops_features"))


def test_prioritise_genes_selects_top_gene_near_significant_lead():
    genes = simulate_annotation(1, 12).assign(z=0.0, neg_log10_p=0.3, score=0.0)
    genes.loc[[3, 4], ["z", "neg_log10_p"]] = [[8, 15], [7, 12]]
    genes.loc[[2, 5, 11], "score"] = [1, 0.5, 9]
    assert np.flatnonzero(prioritise_genes(genes, genes)).tolist() == [2]


def test_pops_scores_ignore_z_of_same_chromosome(run_on_tests):
    in_chromosome = TESTS["chrom"] == "2"
    scrambled = TESTS.copy()
    scrambled.loc[in_chromosome, "z"] = RNG.permutation(TESTS.loc[in_chromosome, "z"])
    run_on_tests(TESTS, pops_penalty=100)
    store = run_on_tests(scrambled, "scrambled", pops_penalty=100)
    differences = (get_scores(store) - get_scores(store, "scrambled")).abs()
    differences = differences.groupby(GENES.set_index("gene_id")["chrom"]).max()
    assert differences["2"] < 1e-5
    assert (differences.drop("2") > 0.05).all()


def test_pops_scores_chromosome_without_tests(run_on_tests):
    scores = get_scores(run_on_tests(TESTS[TESTS["chrom"] != "3"]))
    in_chromosome = GENES["chrom"] == "3"
    assert scores.corr(pd.Series(SIGNAL[in_chromosome], GENES["gene_id"][in_chromosome])) > 0.9


def test_pops_reports_uninformative_fit(run_on_tests):
    store = run_on_tests(simulate_gene_tests(GENES, 0), pops_p=0.5)
    assert "pops_uninformative" in get_note_codes(store)
    assert "pops_accuracy" not in get_note_codes(store)
    assert not store.table("pops")["predictive"].any()


def test_pops_keeps_gene_tests_with_too_few_chromosomes(run_on_tests):
    store = run_on_tests(TESTS[TESTS["chrom"] < "3"])
    assert "no_pops" in get_note_codes(store)
    assert (len(store.table("gene_tests")), len(store.table("pops"))) == (160, 0)


def test_magma_import_reports_missing_raw_file(run_on_tests, fitted_store):
    store = run_on_tests(TESTS, kinds=["out"])
    assert "missing_gene_correlations" in get_note_codes(store)
    assert "missing_gene_correlations" not in get_note_codes(fitted_store)
    assert get_scores(store).corr(get_scores(fitted_store)) > 0.95


@pytest.mark.parametrize("rows", [TESTS.query("z > 0.5"), TESTS.nlargest(20, "z")], ids=len)
def test_magma_import_rejects_significance_filtered_file(run_on_tests, rows):
    with pytest.raises(InputError, match="filtered to significant"):
        run_on_tests(rows, kinds=["out"])


def test_magma_import_rejects_truncated_or_mismatched_raw_file(run_on_tests, tmp_path):
    with pytest.raises(InputError, match=r"line 3: .* cannot be removed"):
        run_on_tests(TESTS[3:])
    write_magma_files(tmp_path / "trait", simulate_gene_tests(GENES, 0, seed=1), ["raw"])
    with pytest.raises(InputError, match="do not match"):
        run_on_tests(TESTS, kinds=["out"])


def test_magma_import_accepts_symbols_entrez_ids_and_gzip(
    run_on_tests, fitted_store, inputs, tmp_path
):
    entrez = TESTS.assign(gene=1000 + TESTS.index)
    with pytest.raises(InputError, match="--gene-ids"):
        run_on_tests(entrez, "entrez")
    entrez[["gene", "gene_id"]].to_csv(tmp_path / "ids.csv", index=False)
    run_on_tests(entrez, "entrez", gene_ids=tmp_path / "ids.csv")
    write_magma_files(tmp_path / "plain", TESTS.assign(gene=TESTS["symbol"].str.upper()))
    for kind in ("out", "raw"):
        data = (tmp_path / f"plain.genes.{kind}").read_bytes()
        (tmp_path / f"symbols.genes.{kind}.gz").write_bytes(gzip.compress(data))
    store = run_pops(tmp_path / "symbols.genes.out.gz", out=tmp_path / "store", **inputs)
    for study in ("entrez", "symbols"):
        pd.testing.assert_series_equal(get_scores(store, study), get_scores(fitted_store))


def test_magma_export_reindexes_correlations_around_unmatched_gene(run_on_tests, tmp_path):
    store = run_on_tests(TESTS.assign(gene=TESTS["gene"].mask(TESTS.index == 2, "unknown")))
    out, raw = write_magma(store, "trait", tmp_path / "exported")
    np.testing.assert_allclose(read_genes_out(out)["z"], TESTS["z"].drop(2))
    assert read_genes_raw(raw)["correlations"][2].tolist() == [0.125, 0.25]
    (preds,) = write_pops(store, "trait", tmp_path / "exported")
    imported = ingest_pops_scores(preds, ["trait"], GENES, None)[POPS].set_index("gene_id")["score"]
    np.testing.assert_allclose(imported[get_scores(store).index], get_scores(store), rtol=1e-6)


def test_pops_reuses_imported_features(run_on_tests, monkeypatch):
    run_on_tests(TESTS)
    monkeypatch.setattr("locusmith_orchestrator.inputs.genes.SourceReader", None)
    assert len(
        get_scores(run_on_tests(simulate_gene_tests(GENES, SIGNAL, seed=1), "second"), "second")
    )


def test_pops_excludes_control_features_from_scores(run_on_tests, tmp_path):
    (tmp_path / "controls.txt").write_text("set0\n")
    features = run_on_tests(TESTS, control_features=tmp_path / "controls.txt").table(
        "pops_features"
    )
    assert features["feature"].iloc[0] == "set1"
    assert "set0" not in features["feature"].tolist()


@pytest.mark.parametrize("text", ["\n", "no such set\n"])
def test_pops_rejects_control_list_without_matches(run_on_tests, tmp_path, text):
    (tmp_path / "controls.txt").write_text(text)
    with pytest.raises(InputError, match="names none of the features"):
        run_on_tests(TESTS, control_features=tmp_path / "controls.txt")


@pytest.mark.parametrize(
    ("text", "studies", "message"),
    [
        ("gene\tz\nGene1\t1\n", ["a"], "needs the columns"),
        ("gene\tscore\nGene1\t1\n", ["a", "b"], "belong to one trait"),
        ("gene\tscore\nother\t1\n", ["a"], "none of its genes"),
        ("gene\tscore\nGene1\tinf\n", ["a"], "infinite"),
    ],
)
def test_ingest_pops_scores_rejects_invalid_file(tmp_path, text, studies, message):
    (tmp_path / "scores.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        ingest_pops_scores(tmp_path / "scores.tsv", studies, GENES, None)


def test_pops_command_prints_top_genes(inputs, fitted_store, tmp_path):
    process = run_cli(
        "pops",
        magma=write_magma_files(tmp_path / "trait", TESTS),
        genes=inputs["genes"],
        features=inputs["features"][0],
        out=tmp_path / "store",
    )
    printed = pd.read_table(io.StringIO(process.stdout))
    np.testing.assert_allclose(printed["score"], get_scores(fitted_store).nlargest(20), rtol=1e-5)
    assert "Feature cluster 1: set0" in process.stderr
