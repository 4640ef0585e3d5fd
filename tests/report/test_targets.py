"""Targets on the pages of traits and genes, and the pages of QTL studies and of single traits."""

import pytest

from locusmith.errors import InputError
from locusmith.report.writer import write_report
from locusmith_orchestrator import run
from tests.support.cli import run_cli
from tests.support.signals import write_input_table


def parse_numbers(texts):
    return [float(text.replace("\N{MINUS SIGN}", "-")) for text in texts]


def test_trait_page_opens_on_its_targets(tab, multi_study_store):
    for number, is_disease in [(1, True), (2, False)]:
        study_id = f"simulated_trait_{number}"
        targets = multi_study_store.table("targets", studies=[study_id]).head(4)
        tab.open_page(multi_study_store.location, study=study_id)
        assert tab.page.locator("h2").first.inner_text() == "Targets"
        assert tab.read_column("Targets", "Gene")[:4] == targets["symbol"].tolist()
        directions = tab.read_column("Targets", "More of the gene")[:4]
        assert [text.split()[0] for text in directions] == targets["effect_direction"].tolist()
        if is_disease:
            assert tab.read_column("Targets", "Action")[:4] == targets["suggested_action"].tolist()
        else:
            assert not tab.page.get_by_role("button", name="Action").count()


def test_gene_page_shows_all_colocalisations_directions_and_estimates(tab, multi_study_store):
    store = multi_study_store
    gene_id = store.table("cis_mr")["gene_id"].value_counts().idxmax()
    pairs, directions, estimates, targets = (
        store.table(name).loc[lambda rows: rows["gene_id"] == gene_id]
        for name in ("colocalisations", "target_directions", "cis_mr", "targets")
    )
    assert pairs["tissue"].nunique() > 1
    tab.open_page(store.location, gene=gene_id, **{"pairs.rows": 100})
    assert sorted(tab.read_column("Colocalisations by", "Tissue or study")) == sorted(
        pairs["tissue"]
    )
    assert tab.read_column("Direction of effect", "Allele") == directions["effect_allele"].tolist()
    displayed_estimates = parse_numbers(tab.read_column("Mendelian", "Estimate"))
    assert displayed_estimates == pytest.approx(estimates["estimate"].tolist(), rel=0.05)
    plot_texts = tab.get_section("Mendelian").locator("svg text").all_text_contents()
    first_trait = estimates[estimates["trait"] == estimates["trait"].iloc[0]]
    assert sum("QTL, " in text for text in plot_texts) == len(first_trait)
    assert set(tab.read_column("Traits", "Trait")) >= set(
        targets.query("probability > 0.05")["trait"]
    )


def test_qtl_study_page_lists_its_genes(tab, multi_study_store):
    store, study_id = multi_study_store, "simulated_tissue_1"
    tab.open_page(store.location, study=study_id, **{"genes.rows": 1000})
    signals = store.table("signals", studies=[study_id])
    assert sorted(map(int, tab.read_column("Genes", "Signals"))) == sorted(
        signals["gene_id"].value_counts()
    )
    shared = store.table("colocalisations").query(
        "other_study_id == @study_id and verdict == 'shared'"
    )
    partners = [text for text in tab.read_column("Genes", "Colocalises with") if text]
    assert len(partners) == shared["gene_id"].nunique() > 0


def test_each_trait_of_a_file_has_a_page_and_can_be_selected(tab, store, references, tmp_path):
    genes = store.table("gene_tests").iloc[[0, -1]]
    first, last = genes["symbol"]
    traits = ["LDL & HDL", "height", "weight"]
    sets = {"trait": traits, "cs": 1, "pip": 1, "chr": genes["chrom"].array[[0, 1, 0]]}
    sets["pos_grch38"] = ((genes["start"] + genes["end"]) // 2).array[[0, 1, 0]]
    options = {"genes": references["genes"], "build": "GRCh38", "out": tmp_path / "store"}
    sets_store = run(write_input_table(tmp_path, "sets", sets), **options)
    tab.open_page(sets_store.location)
    assert tab.read_column("Traits", "Trait") == sorted(traits, key=str.lower)
    link = tab.get_section("Traits").get_by_role("link", name="height")
    assert tab.navigate_with(link.click).startswith("height")
    assert tab.read_column("Targets", "Gene")[0] == last
    assert tab.read_column("Signals", "Gene") == [last]
    assert tab.submit_search("ldl & hdl").startswith("LDL & HDL")
    assert tab.read_column("Targets", "Other traits")[0] == "weight"

    run_cli("report", sets_store.location, "--trait", "LDL & HDL")
    tab.page.goto("about:blank")
    assert tab.open_page(sets_store.location).startswith("LDL & HDL")
    assert tab.read_column("Signals", "Gene") == [first]
    assert "which the report does not show: weight." in tab.submit_search(first)
    assert tab.read_column("Signals near it", "Trait") == ["LDL & HDL"]
    with pytest.raises(InputError, match="Did you mean height"):
        write_report(sets_store, traits=["heigth"])


def test_signal_page_shows_probability_detection_limit_and_unexplained_hits(tab, multi_study_store):
    store = multi_study_store
    loci = store.table("loci")[["study_id", "locus_id", "min_detectable_z"]]
    signal = store.table("signals", studies=["simulated_trait_1"]).merge(loci).iloc[0]
    tab.open_page(store.location, studies="")
    hit = {"rsid": "rs0", "neg_log10_p": 9, "reason": "a reason"}
    tab.page.evaluate(
        "hit => import('report/overview.js').then((m) => m.overview.unexplainedHits.push(hit))",
        hit | signal[["study_id", "locus_id"]].to_dict(),
    )
    text = tab.open_page(store.location, signal=signal["signal_id"])
    probability = tab.page.locator(".cards > div", has_text="Signal probability").locator("strong")
    assert float(probability.inner_text().lstrip("<>")) == pytest.approx(
        signal["signal_probability"], abs=0.011
    )
    assert f"|z| of {signal['min_detectable_z']:.1f}" in text
    assert "rs0 (p = 1.0\N{MULTIPLICATION SIGN}10⁻⁹): a reason" in text
