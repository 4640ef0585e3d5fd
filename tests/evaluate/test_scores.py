"""The analyses of tables of scores, small enough to verify manually."""

import numpy as np
import pytest

from locusmith.errors import InputError
from locusmith.evaluate.analyses.accuracy import evaluate_accuracy
from locusmith.evaluate.analyses.closest_gene import evaluate_closest_gene
from locusmith.evaluate.analyses.cross_validation import cross_validate
from locusmith.evaluate.analyses.enrichment import evaluate_enrichment
from locusmith.evaluate.analyses.method_comparison import (
    evaluate_agreement,
    evaluate_precision_recall,
)
from locusmith.evaluate.candidates import load_candidates
from locusmith.settings.evaluate import (
    CandidateWindowSettings,
    CrossValidationSettings,
    KnownGeneSettings,
    PoolingSettings,
    ScoreSettings,
)
from tests.support.l2g import simulate_labels

CANDIDATES_CSV = """trait,signal_id,gene_id,symbol,label,dist_body,probability,pops,twas_p,abc
t,1,g1,A,1,0,0.8,0.5,0.01,0
t,1,g2,B,0,10,0.1,0.1,1e-9,0
t,1,g3,C,0,600000,0.05,0.9,1e-20,0
t,2,g4,D,0,0,0.6,0.1,0.5,0.2
t,2,g5,E,1,20,0.3,0.7,0.1,0.2
u,1,g1,A,1,5,0.4,0.3,NA,0.1
u,1,g2,B,0,9,0.35,0.2,NA,0
"""


@pytest.fixture
def write_file(tmp_path):
    def write_text(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_text


@pytest.fixture
def table_paths(write_file):
    return [write_file("table.csv", CANDIDATES_CSV)]


def get_called_genes(table_paths, *scores):
    candidates = load_candidates(
        table_paths, ScoreSettings(score=tuple(map(str, scores))), [], 500_000
    )
    return {
        method: "".join(candidates.pairs["symbol"][called])
        for method, called in candidates.calls.items()
    }


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        ("pops", "AEA"),  # C is beyond the window
        ("TWAS_P", "BE"),
        ("twas_p,best=high", "AD"),
        ("twas_p,threshold=0.05", "B"),
        ("twas_p,threshold=0.05,calls=all", "AB"),
        ("abc", "A"),  # a signal whose genes all tie has no best
        ("abc,threshold=0", "DEA"),
    ],
)
def test_load_candidates_calls_genes_from_column(table_paths, score, expected):
    assert list(get_called_genes(table_paths, score).values()) == [expected]


def test_load_candidates_calls_genes_from_external_files(table_paths, write_file):
    depict = write_file(
        "depict.txt", "Locus\tEnsembl gene ID\tNominal P value\nrs1\tg2\t0.01\nrs1\tg1\t0.2\n"
    )
    netwas = write_file("netwas.csv", "gene,z\na,3\nb,1\nb,2\nunknown,9\n")
    flames = write_file(
        "flames.tsv", "trait\tlocus\tsymbol\tscore\nt\t2\tD\t1\nt\t2\tE\t0\nt\t1\tD\t9\n"
    )
    candidates = get_called_genes(
        table_paths,
        f"{depict},study=t,name=x",
        f"{netwas},study=U,name=x",
        f"{netwas},study=all",
        flames,
    )
    assert candidates == {"x": "BA", "netwas": "AA", "flames": "D"}


@pytest.mark.parametrize(
    "text",
    [
        "#####\n# HumanBase NetWAS Analysis Results\n# Column 1) Gene symbol\nB,0,0.5\nA,1,-0.2\n",
        "locus symbol PoPS_Score FLAMES_scaled\n7 A 2 0.1\n7 B 1 0.9\n",
        "locus,gene,caldera,pops\nx,A,0.1,2\nx,B,0.9,1\n",
        "locus,gene,score\n1,A,0.1\n5,B,0.9\n",  # one locus has a signal's name by chance
    ],
)
def test_load_candidates_detects_score_column_of_other_programs(table_paths, write_file, text):
    assert get_called_genes(table_paths, f"{write_file('x.txt', text)},study=t") == {"x": "B"}


def test_load_candidates_counts_scores_of_unmatched_traits(table_paths, write_file):
    path = write_file("x.csv", "trait,gene,score\nt,A,1\nt.,B,2\n")
    notes = load_candidates(table_paths, ScoreSettings(score=(str(path),)), []).notes
    assert "1 scores are for other traits, such as t." in notes[0]


def test_load_candidates_rejects_inconsistent_trait_spelling(write_file):
    with pytest.raises(InputError, match=r"row 2 \(g2, 1, T\).*trait"):
        get_called_genes([write_file("table.csv", CANDIDATES_CSV.replace("t,1,g2", "T,1,g2"))])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("gene,score\nA,1\n", "", "which of the 2 traits"),
        ("gene,score\nA,1\n", ",study=v", "none of its 1 scores is for an evaluated trait"),
        ("gene,score\n123,1\n", ",study=t", "none of its 1 genes matches"),
        ("gene,x,y\nA,1,2\n", ",study=t", r"2 .*columns.* \(x, y\)"),
        ("gene,score\nA,\n", ",study=t", "column score is empty"),
        ("gene,score\nA,1\n", ",colour=red", "colour is not one of"),
        ("gene,score\nA,1\n", ",best=up", "best is 'up'"),
        ("gene,score\nA,1\n", "x", "no such file"),
    ],
)
def test_load_candidates_rejects_invalid_scores(table_paths, write_file, text, options, message):
    with pytest.raises(InputError, match=message):
        get_called_genes(table_paths, f"{write_file('score.csv', text)}{options}")


def test_evaluate_accuracy_matches_manual_calculation(table_paths):
    result = evaluate_accuracy(table_paths, ScoreSettings())
    rows = result.table.set_index("method")
    assert rows.loc["locusmith", "average_precision"] == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)
    assert rows.loc["locusmith", "auc"] == pytest.approx(9 / 12)
    counts = rows.loc[["locusmith", "nearest_gene"], ["tp", "fp", "tn", "fn"]]
    assert counts.to_numpy().tolist() == [[1, 1, 3, 2], [2, 1, 3, 1]]
    reclassification = result.tables["accuracy_reclassification"].set_index("compared_with")
    assert reclassification.loc["nearest_gene", "nri"] == pytest.approx(-1 / 3)
    bins = result.tables["accuracy_calibration"].query("method == 'locusmith'")
    assert bins["bin_start"].tolist() == pytest.approx([0, 0.1, 0.3, 0.4, 0.6, 0.8])
    assert bins["causal"].tolist() == [0, 0, 0.5, 1, 0, 1]


def test_method_comparison_scores_pairs_of_methods(table_paths):
    rows = evaluate_precision_recall(
        table_paths, ScoreSettings(), CandidateWindowSettings()
    ).table.fillna({"and_method": ""})
    rows = rows.set_index(["method", "and_method"])[["precision", "recall"]]
    assert rows.loc["nearest_gene", ""].tolist() == pytest.approx([2 / 3, 2 / 3])
    assert rows.loc["nearest_gene", "pops"].tolist() == pytest.approx([1, 2 / 3])
    agreement_table = evaluate_agreement(
        table_paths, ScoreSettings(), CandidateWindowSettings()
    ).table.set_index(["method", "other_method"])
    assert agreement_table.loc["locusmith", "pops"].tolist() == [2, 1, 0.5]


def test_evaluate_closest_gene_pools_only_independent_traits(table_paths, write_file):
    pooled = PoolingSettings(write_file("kept.tsv", "study_id\tindependent\nt\ttrue\nu\tfalse\n"))
    rows = evaluate_closest_gene(
        table_paths, ScoreSettings(), CandidateWindowSettings(), pooled
    ).table.set_index("trait")
    assert rows[["observed", "expected"]].to_numpy().tolist() == [[1, 1], [1, 1], [1, 0.5]]
    assert rows.loc["t", "p_value"] == pytest.approx(0.75)


def test_evaluate_enrichment_counts_trait_gene_pairs(table_paths, write_file):
    traits = write_file("ids.csv", "trait,efo\nt,EFO_0000001\nu,EFO_0000002\n")
    gene_sets = KnownGeneSettings(
        drugs=write_file(
            "drugs.csv", "targetId,diseaseId,clinicalPhase\ng1,EFO:0000001,4.0\ng5,EFO_0000001,2\n"
        ),
        literature=write_file("papers.csv", "gene,trait,score\nB,u,0.9\nA,u,0.1\n"),
        mendelian=write_file("hpo.csv", "gene,efo\nA,EFO_0000001;EFO_0000002\n"),
    )
    rows = evaluate_enrichment(
        table_paths, gene_sets, ScoreSettings(traits=traits), CandidateWindowSettings()
    ).table
    rows = rows[rows["method"] == "nearest_gene"].set_index("gene_set")
    counts = rows[["both", "prioritised_only", "known_only", "neither"]].T.to_dict("list")
    assert counts["drug, phase 2 or later"] == [1, 1, 1, 1]
    assert counts["drug, approved"] == [1, 1, 0, 2]
    assert counts["literature"] == [0, 1, 1, 0]
    assert counts["Mendelian"] == [1, 1, 0, 2]  # the two traits are one disease, so A counts once
    with pytest.raises(InputError, match=r"of 2 rows, 0 match an evaluated trait.*--traits"):
        evaluate_enrichment(table_paths, gene_sets, ScoreSettings(), CandidateWindowSettings())


def test_write_escapes_plot_labels_and_never_overwrites_inputs(write_file, tmp_path):
    path = write_file("agreement.tsv", CANDIDATES_CSV)
    result = evaluate_agreement(
        [path], ScoreSettings(score=(r"abc,name=_$\oops$",)), CandidateWindowSettings()
    )
    with pytest.raises(InputError, match="is an input"):
        result.write(tmp_path, [path])
    assert path.read_text() == CANDIDATES_CSV
    assert result.write(tmp_path / "out")[-1].read_bytes().startswith(b"\x89PNG")


def run_cross_validation(tmp_path, rows, **settings):
    rows.to_csv(tmp_path / "labels.csv", index=False)
    return cross_validate(
        [tmp_path / "labels.csv"],
        CrossValidationSettings(**settings),
        ScoreSettings(score=("marker",)),
    )


def test_cross_validate_ranks_informative_evidence_without_label_leakage(tmp_path):
    rows = simulate_labels(200).drop(columns="dist_tss")
    result = run_cross_validation(tmp_path, rows, folds=2, draws=1)
    ap = result.table.set_index("method")["average_precision"]
    assert ap["locusmith"] > max(ap["only_distance"], ap["only_pops"], ap["marker"])
    assert ap["only_distance"] == ap["without_pops"] > ap["nearest_gene"]
    assert (result.tables["cross_validation_importance"]["importance"] > 0.1).all()
    before = result.tables["cross_validation_predictions"]
    in_last_fold = before["fold"] == 2
    assert before.groupby("chrom")["fold"].nunique().max() == 1
    rows.loc[in_last_fold, "label"] = np.roll(
        rows.loc[in_last_fold, "label"].to_numpy().reshape(-1, 8), 1, 1
    ).ravel()
    after = run_cross_validation(tmp_path, rows, folds=2, draws=1).tables[
        "cross_validation_predictions"
    ]
    is_unchanged = before["probability"] == after["probability"]
    assert is_unchanged[in_last_fold].all()
    assert not is_unchanged[~in_last_fold].any()


def test_cross_validate_rejects_fold_without_positives(tmp_path):
    rows = simulate_labels(44)
    rows["label"] *= rows["chrom"].isin(["3", "7"])
    message = r"3 of the 5 folds would have no positive: the 4 positives .*\(2 on 3, 2 on 7\)"
    with pytest.raises(InputError, match=message):
        run_cross_validation(tmp_path, rows)
    with pytest.raises(InputError, match="0 of 44 signals have a causal gene"):
        run_cross_validation(tmp_path, rows.assign(label=0))
