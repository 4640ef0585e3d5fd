"""The probabilities, panel columns and QC flags in the signal tables."""

import numpy as np
import pandas as pd
import pytest

from locusmith.genome.builds import MHC, Build

MB = 1_000_000


def find_lead_and_proxies(region):
    """Return the index of the variant with the most proxies at r2 > 0.9, and their indices."""
    is_proxy = np.corrcoef(region.cohort) ** 2 > 0.9
    lead = int(np.argmax(is_proxy.sum(axis=1)))
    return lead, np.setdiff1d(np.flatnonzero(is_proxy[lead]), lead)


def test_credible_set_is_minimal_for_reported_coverage(make_region):
    region = make_region()
    store = region.run_finemap(
        region.simulate_study(
            {find_lead_and_proxies(region)[0]: 9, region.find_common_variant(20): -9}
        )
    )
    signals, listed = store.table("signals"), store.table("credible_sets")
    assert len(signals) == 2
    assert set(signals["panel"]) == {"panel"}
    for signal in signals.itertuples():
        members = listed[listed["signal_id"] == signal.signal_id]
        cumulative_posterior = members["posterior"].cumsum()
        assert members["posterior"].is_monotonic_decreasing  # so a 99% set contains the 95% one
        assert (
            members["in_95"].tolist() == (cumulative_posterior.shift(fill_value=0) < 0.95).tolist()
        )
        assert signal.coverage == pytest.approx(cumulative_posterior.iloc[signal.set_size - 1])
    assert signals["set_size"].max() > 1
    assert (listed["pip"] >= listed["posterior"] - 1e-9).all()
    assert (listed["pip"] != listed["posterior"]).any()


def test_signals_report_mass_outside_panel(make_region):
    region = make_region()
    lead, _ = find_lead_and_proxies(region)
    region.write_panel(keep=np.arange(400) != lead)
    store = region.run_finemap(region.simulate_study({lead: 12}))
    outside = store.table("credible_sets").query("not in_panel")
    assert outside[["rsid", "in_95"]].to_numpy().tolist() == [[f"rs{lead + 1}", True]]
    mass = store.table("signals")["mass_outside_panel"].item()
    assert mass == pytest.approx(outside["posterior"].item())


def test_flag_reports_grade_code_variant_and_remedy(make_region):
    region = make_region()
    lead, proxies = find_lead_and_proxies(region)
    study = region.simulate_study({lead: 20})
    assert region.run_finemap(study).table("signals")["grade"].tolist() == ["A"]
    study.loc[proxies[0], "beta"] *= -1
    (signal,) = region.run_finemap(study, out="swapped").table("signals").itertuples()
    assert (signal.grade, signal.flag_codes) == ("B", "swapped_alleles_corrected")
    assert f"1_{study['pos'][proxies[0]]}_A_G" in signal.flags
    assert signal.flags.endswith("check them in the file")


def test_pics_pools_requested_ancestries_and_flags_missing_one(make_region):
    region = make_region()
    lead, rng = region.find_common_variant(200), np.random.default_rng(0)
    # The next variant is nearly identical to the lead in one population, and unlinked in the other.
    region.panel[lead + 1] = np.append(region.panel[lead, :202], rng.integers(3, size=198))
    region.panel[lead + 1, :2] = 2 - region.panel[lead, :2] // 2 * 2
    region.write_panel()
    sample_ids = (region.directory / "panel.fam").read_text().split()[1::6]
    rows = (f"{name}\t{'EUR' if i < 200 else 'AFR'}\n" for i, name in enumerate(sample_ids))
    (region.directory / "samples").write_text("sample\tsuper_pop\n" + "".join(rows))

    def run_pics(ancestry):
        hit, samples_path = region.variants.loc[[lead]].assign(p=1e-9), region.directory / "samples"
        store = region.run_finemap(hit, ancestry=ancestry, panel_samples=samples_path)
        posterior = store.table("credible_sets").set_index("rsid")["posterior"]
        return posterior.get(f"rs{lead + 2}", 0), store.table("signals")["flags"].item()

    (european, flags), (pooled, _) = run_pics("EUR"), run_pics("EUR=9000,AFR=1000")
    assert european > pooled > run_pics("AFR")[0] == 0
    assert "ancestry" not in flags
    assert "no samples of ancestry EAS; LD is from EUR" in run_pics("EUR=0.5,EAS=0.5")[1]


def test_qtl_locus_is_skipped_in_mhc_and_clipped_at_boundary(make_region):
    first, _ = MHC[Build.GRCH38]
    region = make_region((0, 1), (first - MB, first), chrom="6")
    leads = {"beside": region.find_common_variant(200), "within": region.find_common_variant(600)}
    genes = [region.simulate_study({lead: 12}).assign(gene_id=gene) for gene, lead in leads.items()]
    loci = region.run_finemap(pd.concat(genes)).table("loci").set_index("gene_id")
    assert loci["status"].to_dict() == {"beside": "fine_mapped", "within": "mhc"}
    assert loci["end"]["beside"] == first - 1
