"""The pages of the report of a simulated dataset, in a browser."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from locusmith.methods.ld import standardise
from locusmith.reference.panel import Panel
from locusmith.store.tables.reference import PANEL_VARIANTS

GWAS_ID = "simulated_trait_1"
GENES_SECTION = "Which gene, and why"


@pytest.fixture(scope="module")
def signals(store):
    top_genes = store.table("gene_scores").query("rank == 1")
    top_genes = top_genes[["signal_id", "gene_id", "symbol", "probability"]]
    return store.table("signals").drop(columns="gene_id").merge(top_genes)


def test_signal_table_sorts_by_position_and_links_to_signal_page(tab, store, signals):
    tab.open_page(store.location)
    strongest = signals.sort_values("neg_log10_p", ascending=False)
    assert tab.read_column("Signals", "Signal") == strongest["rsid"].tolist()
    header = tab.get_section("Signals").get_by_role("button", name="Position")
    header.click()
    assert tab.read_column("Signals", "Signal") == signals["rsid"].tolist()
    header.click()
    assert tab.read_column("Signals", "Signal") == signals["rsid"].tolist()[::-1]
    signal = signals.iloc[-1]
    text = tab.navigate_with(
        tab.get_section("Signals").get_by_role("link", name=signal["rsid"], exact=True).click
    )
    assert text.startswith(f"{signal['rsid']} in simulated trait 1")
    assert f"Why {signal['symbol']} has probability {signal['probability']:.2f}" in text
    assert "Quality control" in tab.navigate_with(tab.page.go_back)


def test_search_finds_genes_variants_positions_and_studies(tab, store, signals):
    tab.open_page(store.location)
    signal = signals.iloc[0]
    assert signal["gene_id"] in tab.submit_search(signal["symbol"].lower())
    assert signal["rsid"] in tab.read_column("Signals near it", "Signal")
    assert signal["lead_variant_id"] in tab.submit_search(signal["rsid"])
    assert tab.read_column("Credible sets", "Trait") == ["simulated trait 1"]
    assert tab.submit_search(f"chr{signal['chrom']}:{signal['pos'] + 3:,}").startswith(
        signal["rsid"]
    )
    assert "eQTL simulated_tissue_1" in tab.submit_search("simulated_tissue_1")
    tab.page.get_by_label("Search").fill("no such thing")
    tab.page.get_by_text("No gene, study, tissue or signal matches.").wait_for()


def test_signal_pages_match_store_tables(tab, store, signals):
    scores, pairs = store.table("gene_scores"), store.table("colocalisations")
    colocalised_count = 0
    for signal in signals.itertuples():
        text = tab.open_page(store.location, signal=signal.signal_id)
        assert ("No confident gene" in text) == (signal.probability <= 0.5)
        signal_scores = scores[scores["signal_id"] == signal.signal_id]
        nearest = signal_scores["dist_body"] == signal_scores["dist_body"].min()
        expected = signal_scores["symbol"] + np.where(nearest, "nearest", "")
        genes = tab.read_column(GENES_SECTION, "Gene")
        assert genes == expected.tolist()[: len(genes)]
        assert any(name.endswith("nearest") for name in genes)
        assert "Scored without" in text
        assert "PoPS (--features)" in text
        shared_pairs = pairs.query("signal_id == @signal.signal_id and verdict == 'shared'")
        if len(shared_pairs):
            colocalised_count += 1
            assert tab.read_column("Colocalisation", "Verdict").count("same variant") == len(
                shared_pairs
            )
            assert shared_pairs.loc[shared_pairs["h4"].idxmax(), "direction_text"] in text
            assert tab.get_section("Colocalisation").locator("svg").count()
    assert colocalised_count


def test_selected_gene_terms_sum_to_log_odds(tab, store, signals):
    signal_id = signals["signal_id"].iloc[0]
    second_gene = store.table("gene_scores").query("signal_id == @signal_id and rank == 2").iloc[0]
    tab.open_page(store.location, signal=signal_id)
    tab.get_section(GENES_SECTION).locator("tbody tr").nth(1).locator("td").nth(1).click()
    labels = tab.get_section(GENES_SECTION).locator("svg text").all_text_contents()
    assert labels[0].startswith(f"Why {second_gene['symbol']} has")
    terms = [float(x.replace("−", "-")) for x in labels if re.fullmatch(r"[+−]\d+\.\d", x)]  # noqa: RUF001
    odds = second_gene["probability"] / (1 - second_gene["probability"])
    assert sum(terms) == pytest.approx(np.log(odds), abs=0.05 * (len(terms) + 1))


def test_regional_plot_matches_panel_ld(tab, store, signals):
    signal = signals.iloc[0]
    tab.open_page(store.location, signal=signal["signal_id"])
    plotted_variants = tab.page.evaluate(
        """async (id) => {
            const { signals } = await import("report/overview.js");
            const { loadRegion } = await import("report/region.js");
            return (await loadRegion(signals.get(id))).variants.map((v) => [v.name, v.r2]);
        }""",
        signal["signal_id"],
    )
    names, r2 = zip(*plotted_variants, strict=True)
    key = next(study.panel_key for study in store.manifest.studies if study.study_id == GWAS_ID)
    panel_rows = (
        store.results.read_frame(PANEL_VARIANTS, [key])
        .set_index("rsid")
        .loc[list(names), "panel_row"]
    )
    genotypes = standardise(
        Panel(store.results, key).read_dosages(signal["chrom"], panel_rows.to_numpy())
    )
    assert r2 == pytest.approx((genotypes @ genotypes[names.index(signal["rsid"])]) ** 2, abs=1e-5)
    assert len(names) > 100


def test_figure_downloads_as_svg_and_png(tab, store, signals):
    signal = signals.iloc[0]
    tab.open_page(store.location, signal=signal["signal_id"])
    tab.page.get_by_label("Window").select_option("± 25 kb")
    saved = {}
    for kind in ("SVG", "PNG"):
        with tab.page.expect_download() as download:
            tab.page.get_by_role("button", name=f"Save {kind}").first.click()
        assert download.value.suggested_filename == f"{signal['rsid']}-region.{kind.lower()}"
        saved[kind] = Path(download.value.path()).read_bytes()
    labels = list(ElementTree.fromstring(saved["SVG"]).itertext())
    assert {signal["rsid"], f"{signal['pos'] / 1e6:.2f}"} <= set(labels)
    assert saved["PNG"].startswith(b"\x89PNG")
    assert int.from_bytes(saved["PNG"][16:20]) == 3 * 1140


def test_formatters_avoid_underflow_and_rounding_to_0_or_1(tab, store):
    tab.open_page(store.location)
    actual = tab.page.evaluate(
        """async () => {
            const { formatPValue, formatProbability } = await import("report/format.js");
            const pValues = [1, 8, 7.30103, 7.001, 1234.5].map(formatPValue);
            return [...pValues, ...[0.9999, 1e-9].map(formatProbability)];
        }"""
    )
    powers = [
        f"{a}\N{MULTIPLICATION SIGN}10{b}"
        for a, b in [(1.0, "⁻⁸"), (5.0, "⁻⁸"), (1.0, "⁻⁷"), (3.2, "⁻¹²³⁵")]
    ]
    assert actual == ["0.10", *powers, ">0.99", "<0.01"]


def test_report_shows_error_for_unknown_id_or_missing_data_directory(tab, store, tmp_path):
    assert tab.open_page(store.location, signal="gone") == "This report has no signal gone."
    assert tab.errors.pop() == "This report has no signal gone."
    (tmp_path / "report").mkdir()
    shutil.copy(Path(store.location, "report/index.html"), tmp_path / "report")
    assert "copy its entire directory" in tab.open_page(tmp_path)
    assert "copy its entire directory" in tab.errors.pop()
    assert "ERR_FILE_NOT_FOUND" in tab.errors.pop()
