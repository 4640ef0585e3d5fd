import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from locusmith.evidence import EVIDENCE
from locusmith.steps.genes.pops import compute_weight
from locusmith.steps.l2g.biosamples import compute_biosample_enrichment
from locusmith.steps.l2g.evidence import compute_evidence
from locusmith.steps.l2g.features import FEATURE_COLUMNS
from locusmith.steps.l2g.gene_scores import score_signals
from locusmith.steps.l2g.qtl_genes import list_tested_genes
from locusmith.store.tables.l2g import GENE_EVIDENCE, GENE_SCORES, LINKS
from tests.support.l2g import (
    load_shipped_model,
    make_credible_sets,
    make_evidence_sources,
    make_genes,
)

GENES = make_genes(
    A=(1_000_000, 1_050_000, "+"), B=(1_100_000, 1_200_000, "-"), C=(1_700_000, 1_710_000, "+")
)
CREDIBLE_SETS = make_credible_sets(one={1_060_000: 0.6, 1_040_000: 0.3, 1_097_000: 0.06})


def make_link(gene, pos, score, tissue="liver", source="abc", **extra_columns):
    interval = {"start": pos - 10, "end": pos + 10}
    return {
        "gene_id": gene,
        "score": score,
        "tissue": tissue,
        "source": source,
        **interval,
        **extra_columns,
    }


def make_colocalisation(gene, clpp, status="tested", **extra_columns):
    names = {"signal_id": "one", "other_study_id": "qtls", "other_kind": "eqtl", "tissue": "liver"}
    return names | {"gene_id": gene, "clpp": clpp, "status": status, **extra_columns}


def score_inputs(sets=CREDIBLE_SETS, genes=GENES, **overrides):
    tables = score_signals(make_evidence_sources(sets, genes, **overrides), load_shipped_model())
    return tables[GENE_SCORES].set_index("gene_id"), tables[GENE_EVIDENCE]


@pytest.mark.parametrize(
    ("symbol", "span", "is_candidate"),
    [
        ("A-B", (1_000_000, 1_200_000, "+"), False),
        ("ENSG1", (1_000_000, 1_200_000, "+"), False),
        ("ENSG1", (1_000_000, 1_200_000, "-"), True),
        ("ENSG1", (1_000_000, 1_070_000, "+"), False),
        ("ENSG1", (1_060_000, 1_070_000, "+"), True),
        ("HLA-C", (1_000_000, 1_200_000, "+"), True),
        ("HOST", (1_000_000, 1_200_000, "+"), True),
    ],
)
def test_score_signals_excludes_read_through_genes(symbol, span, is_candidate):
    base_genes = GENES.assign(symbol=GENES["gene_id"], gene_id=["a", "b", "c"], strand="+")
    other = make_genes(ENSG1=span).assign(symbol=symbol)
    scores, _ = score_inputs(genes=pd.concat([base_genes, other], ignore_index=True))
    assert ("ENSG1" in scores.index) == is_candidate
    if not is_candidate:
        pd.testing.assert_frame_equal(scores, score_inputs(genes=base_genes)[0])


def simulate_inputs(seed):
    rng = np.random.default_rng(seed)
    spans = zip(rng.integers(1, 5e6, 25), rng.integers(1e3, 2e5, 25), strict=True)
    genes = make_genes(
        **{f"G{start}": (start, start + size, "+-"[start % 2]) for start, size in spans}
    )
    signals = {}
    for centre in rng.integers(1e5, 5e6, 8):
        positions = np.unique(centre + rng.integers(-9e4, 9e4, rng.integers(1, 9)))
        signals[f"s{centre}"] = dict(
            zip(positions.tolist(), 0.96 * rng.dirichlet(np.ones(len(positions))), strict=True)
        )
    sets = make_credible_sets(**signals)
    links = [
        make_link(gene, pos + rng.integers(-12, 13), rng.random(), rng.choice(["liver", "blood"]))
        for gene, pos in zip(
            rng.choice(genes["gene_id"], 900), rng.choice(sets["pos"], 900), strict=True
        )
    ]
    return signals, sets, genes, links


def compute_reference_evidence(members, gene, links):
    top = max(members, key=members.get)
    tss = gene.start if gene.strand == "+" else gene.end
    total = sum(members.values())
    centroid = round(sum(pos * posterior for pos, posterior in members.items()) / total)
    row = {"set_size": len(members), "top_pip": members[top]}
    distance_functions = {
        "body": lambda p: max(gene.start - p, p - gene.end, 0),
        "tss": lambda p: abs(p - tss),
    }
    for name, distance in distance_functions.items():
        row[f"dist_{name}"], row[f"centroid_dist_{name}"] = distance(top), distance(centroid)
        row[f"min_dist_{name}"] = min(map(distance, members))
        row[f"mean_dist_{name}"] = round(
            sum(distance(pos) * posterior for pos, posterior in members.items()) / total
        )
    impacts = [
        0.1 * posterior * (distance_functions["body"](pos) <= 5000)
        for pos, posterior in members.items()
    ]
    gene_links = [link for link in links if link["gene_id"] == gene.gene_id]
    by_tissue = [
        [
            posterior
            * max(
                link["score"] * (link["tissue"] == t) * (link["start"] <= pos <= link["end"])
                for link in gene_links
            )
            for pos, posterior in members.items()
        ]
        for t in ("liver", "blood")
    ]
    row |= {"impact_sum": sum(impacts), "impact_max": max(impacts)}
    return row | {"abc_sum": max(map(sum, by_tissue)), "abc_max": np.max(by_tissue)}


@pytest.mark.parametrize("seed", range(3))
def test_compute_evidence_matches_reference_loop(seed):
    signals, sets, genes, links = simulate_inputs(seed)
    expected = {
        (name, gene.gene_id): compute_reference_evidence(members, gene, links)
        for name, members in signals.items()
        for gene in genes.itertuples()
    }
    expected = pd.DataFrame(expected).T.query("dist_body <= 750_000").sort_index()
    actual = compute_evidence(make_evidence_sources(sets, genes, links=links)).evidence
    actual = actual.set_index(["signal_id", "gene_id"]).sort_index()
    assert actual.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(actual[expected.columns], expected)
    assert (expected[["abc_max", "impact_max"]] > 0).any().all()


def test_score_signals_scores_each_trait_independently():
    signals, sets, genes, links = simulate_inputs(3)
    joint_scores, _ = score_inputs(sets, genes, links=links)
    assert (joint_scores["other_signal_support"] > 0).any()
    # As separate traits, the signals lend each other no support.
    sets = sets.assign(trait=sets["signal_id"])
    joint_scores, _ = score_inputs(sets, genes, links=links)
    for name in list(signals)[:3]:
        single_scores, _ = score_inputs(sets[sets["signal_id"] == name], genes, links=links)
        pd.testing.assert_frame_equal(
            single_scores, joint_scores.query("signal_id == @name"), check_exact=True
        )


def test_evidence_catalogue_contains_every_model_column():
    assert set(load_shipped_model().columns) == set(FEATURE_COLUMNS) <= EVIDENCE.keys()


def test_compute_evidence_distinguishes_unloaded_untestable_and_absent():
    rows, provenance = score_inputs(
        colocalisations=[
            make_colocalisation("A", 0.4, h3=0.1, h4=0.8),
            make_colocalisation("B", 0, "untestable", h3=1, h4=0),
        ],
        qtl_kinds=frozenset(["eqtl"]),
        links=[make_link("A", 5, 1, source="dhs"), make_link("A", 5, 1, chrom="2")],
    )
    np.testing.assert_equal(rows.loc[["A", "B", "C"], "eqtl_clpp"].to_numpy(), [0.4, np.nan, 0])
    assert rows.loc["A", ["eqtl_h4", "eqtl_llr", "eqtl_clpp_nbh"]].tolist() == [0.8, 3, 1]
    assert (rows["dhs_max"] == 0).all()
    assert rows[["pqtl_clpp", "abc_max", "polyphen_max", "pops"]].isna().all(axis=None)
    assert provenance.query("evidence == 'eqtl_clpp'")["detail"].tolist() == [
        "tested",
        "untestable",
    ]


def test_score_signals_returns_additive_log_odds_and_provenance():
    links = [make_link("B", 1_060_000, 0.2), make_link("B", 1_040_000, 0.5, "blood")]
    rows, provenance = score_inputs(links=links)
    np.testing.assert_allclose(rows.filter(like="log_odds").sum(axis=1), logit(rows["probability"]))
    assert rows.loc["B", "log_odds_links"] > 0 == rows.loc["B", "log_odds_pops"]
    abc_provenance = provenance.query("evidence == 'abc_max'")[
        ["gene_id", "variant_id", "tissue", "value"]
    ]
    assert abc_provenance.to_numpy().tolist() == [["B", "v1040000", "blood", 0.15]]
    assert rows.loc["B", "dist_body_nbh"] == pytest.approx(np.log(10_001 / 40_001))


def test_score_signals_ignores_uninformative_pops():
    def score_with_pops(predictive):
        scores = {"A": 0.1, "B": 0.5}.items()
        rows = [{"gene_id": g, "score": s, "predictive": predictive} for g, s in scores]
        return score_inputs(pops=rows)[0]["probability"]

    baseline = score_inputs()[0]["probability"]
    assert score_with_pops(predictive=False).equals(baseline)
    assert (
        score_with_pops(predictive=True)["B"]
        == score_with_pops(predictive=None)["B"]
        > baseline["B"]
    )


def test_nominate_genes_applies_each_method_criterion():
    twas = {"best": True, "z": 7.0, "neg_log10_p": 11.6, "significant": True}
    rows, _ = score_inputs(
        pops=[{"gene_id": g, "score": s} for g, s in {"A": 0.1, "B": 0.5, "C": 9}.items()],
        twas=[twas | {"gene_id": "B"}, twas | {"gene_id": "A", "neg_log10_p": 20, "best": False}],
        colocalisations=[make_colocalisation("A", 0.11), make_colocalisation("B", 0.09)],
        qtl_kinds=frozenset(["eqtl"]),
        links=[
            make_link("A", 1_060_000, 0.1),
            make_link("B", 1_060_000, 0.9, "blood"),  # not enriched
            make_link("B", 1_097_000, 0.9),  # a low-posterior variant
            make_link("B", 1_040_000, 3, source="hic_jung"),
        ],
        biosamples=[{"trait": "", "tissue": t, "used": t == "liver"} for t in ("liver", "blood")],
    )
    # C has the highest PoPS, but is outside the paper's 500 kb.
    assert rows["nominated_by"].dropna().to_dict() == {
        "A": "distance;clpp;abc_max",
        "B": "twas;hic;pops",
    }
    assert rows.query("high_confidence").index.tolist() == ["B"]


def test_score_signals_gives_single_distant_gene_low_probability():
    far, _ = score_inputs(make_credible_sets(one={2_300_000: 1.0}))
    near, _ = score_inputs(make_credible_sets(one={1_700_100: 1.0}), GENES.tail(1))
    assert far.index.tolist() == ["C"]
    assert far["probability"].item() < 0.5 < 0.9 < near["probability"].item() < 1
    assert far["probability"].item() + far["probability_none"].item() == pytest.approx(1)


def test_score_signals_omits_signals_without_candidates():
    assert (
        score_signals(
            make_evidence_sources(make_credible_sets(one={9_000_000: 1}), GENES),
            load_shipped_model(),
        )
        == {}
    )
    rows, _ = score_inputs(make_credible_sets(a={9_000_000: 1}, b={2_460_000: 1}, c={2_460_001: 1}))
    assert rows["signal_id"].tolist() == ["b"]


def test_biosample_enrichment_selects_only_enriched_biosample():
    sets = make_credible_sets(**{f"s{i}": {i * 100_000: 1.0} for i in range(1, 11)})
    liver = [make_link("A", i * 100_000, 1, chrom="1") for i in range(1, 6)]
    blood = [make_link("A", pos, 1, "blood", chrom="1") for pos in (11, 1_999_990)]
    rows = compute_biosample_enrichment(sets, LINKS.build_frame(liver + blood)).set_index("tissue")
    assert rows["used"].to_dict() == {"blood": False, "liver": True}
    assert rows.loc["liver", "enrichment"] == pytest.approx(0.5 / (105 / 2e6))
    assert compute_biosample_enrichment(sets, LINKS.build_frame(blood))["used"].all()


def test_score_signals_measures_distance_to_transcript_not_gene_row():
    genes = make_genes(A=(1_000_000, 1_050_000, "+"), B=(1_040_000, 1_200_000, "+"))
    exons = [
        {"gene_id": "B", "feature": "exon", "start": start, "end": start + 100, "strand": "+"}
        for start in (1_150_000, 1_199_900)
    ]
    rows, _ = score_inputs(make_credible_sets(one={1_055_000: 1}), genes, exons=exons)
    assert rows["dist_body"].to_dict() == {"A": 5_000, "B": 95_000}
    assert rows["rank"].to_dict() == {"A": 1, "B": 2}


def test_compute_evidence_leaves_coding_pip_missing_in_gene_without_exons():
    rows, _ = score_inputs()
    np.testing.assert_equal(rows.loc[["A", "B"], "coding_pip"].to_numpy(), [np.nan, 0])


def test_other_signal_support_counts_real_independent_signals_of_same_trait():
    def get_support(other_members, **other_columns):
        other = make_credible_sets(other=other_members).assign(**other_columns)
        rows, _ = score_inputs(pd.concat([CREDIBLE_SETS, other], ignore_index=True))
        return rows.query("signal_id == 'one'").loc["B", "other_signal_support"]

    support = get_support({1_200_000: 1})
    assert 0.8 < support < 1
    assert get_support({1_200_000: 1}, signal_probability=0.25) == pytest.approx(support / 4)
    assert get_support({1_200_000: 1}, trait="another") == 0
    assert get_support({1_200_000: 1}, study_id="another") == 0
    assert get_support({1_200_000: 0.5, 1_060_000: 0.5}) == 0


@pytest.mark.parametrize("signal_probability", [0.3, 0])
def test_score_signals_scales_probabilities_of_doubtful_signal(signal_probability):
    certain, _ = score_inputs()
    doubtful, _ = score_inputs(CREDIBLE_SETS.assign(signal_probability=signal_probability))
    probability = doubtful["probability"]
    np.testing.assert_allclose(probability, signal_probability * certain["probability"], atol=1e-8)
    np.testing.assert_allclose(doubtful["probability_none"] + probability.sum(), 1)
    np.testing.assert_allclose(doubtful.filter(like="log_odds").sum(axis=1), logit(probability))
    assert doubtful["rank"].equals(certain["rank"])


def test_score_signals_spreads_probability_of_tags():
    sets = make_credible_sets(one={1_000_000: 0.8, 1_120_000: 0.2})
    exact, tags = (score_inputs(sets.assign(tags_only=flag))[0] for flag in (False, True))
    assert (exact["position_error"].max(), tags["position_error"].min()) == (0, 30_000)
    assert tags.loc["A", "probability"] < exact.loc["A", "probability"] - 0.1
    assert tags.loc["B", "probability"] > exact.loc["B", "probability"]


def score_qtls(*colocalisations, **overrides):
    kinds = frozenset(["eqtl"])
    return score_inputs(colocalisations=colocalisations, qtl_kinds=kinds, **overrides)[0]


def test_score_signals_counts_colocalisation_with_deflated_clpp():
    sparse, dense, distinct = (
        score_qtls(make_colocalisation("B", clpp, h4=h4)).loc["B", "log_odds_qtl"]
        for clpp, h4 in [(0.001, 1), (0.1, 1), (0.001, 0.1)]
    )
    assert sparse == pytest.approx(dense)
    assert sparse > distinct + 0.3


def test_score_signals_gives_only_tested_gene_no_advantage():
    colocalisation = make_colocalisation("B", 0.5, h4=0.99)
    rows = score_qtls(colocalisation, tested_gene_ids=["B"])
    assert rows["eqtl_clpp"].dropna().to_dict() == {"B": 0.5}
    assert rows["probability"].equals(score_inputs()[0]["probability"])
    log_odds = score_qtls(colocalisation, tested_gene_ids=["A", "B"])["log_odds_qtl"]
    assert log_odds["A"] == 0 < log_odds["C"] < log_odds["B"]


def test_list_tested_genes_reads_loci_and_imported_sets():
    genes = make_genes(**{f"G{index}": (1, 2, "+") for index in range(30)})
    statuses = {"G0": ("not_significant", 0), "G1": ("fine_mapped", 1), "G2": ("mhc", 0)}
    loci = pd.DataFrame(statuses.values(), statuses, ["status", "n_signals"])
    loci = loci.reset_index(names="gene_id").assign(study_id="liver")
    signals = pd.DataFrame({"signal_id": range(21), "gene_id": genes["gene_id"][:21]})
    sets = signals[["signal_id"]].assign(study_id="sets", chrom="1", kind=["pqtl"] + ["sqtl"] * 20)
    studies = pd.DataFrame({"study_id": ["liver"], "kind": "eqtl"})
    tested = list_tested_genes(studies, loci, signals, sets, genes).groupby("kind")["gene_id"]
    expected = {"eqtl": {"G0", "G1"}, "pqtl": {"G0"}, "sqtl": set(genes["gene_id"])}
    assert tested.agg(set).to_dict() == expected


def test_score_signals_weights_pops_by_reliability():
    def get_log_odds(weight):
        rows = [{"gene_id": g, "score": s, "weight": weight} for g, s in {"A": 1, "B": 5}.items()]
        return score_inputs(pops=rows)[0].loc["B", "log_odds_pops"]

    assert get_log_odds(0) == 0 < get_log_odds(0.3) < get_log_odds(1) / 2
    assert get_log_odds(None) == get_log_odds(1)


@pytest.mark.parametrize(("r", "expected"), [(-0.2, 0), (0.03, 0), (0.05, 0.4), (0.3, 1)])
def test_pops_weight_rises_from_chance_correlation(r, expected):
    assert compute_weight(r, chance_r=0.03) == pytest.approx(expected)
