"""A small simulated study, a panel of its variants, and the study in each layout."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from locusmith.genome.builds import Build
from locusmith.genome.variants import compute_variant_keys, parse_rs_numbers
from locusmith.ingest.harmonise.pipeline import Target, harmonise_study
from locusmith.ingest.study_file import StudyFile
from locusmith.reference.panel_index import PanelIndex
from locusmith.settings.study import StudySettings
from locusmith.settings.validation import validate_settings

SAMPLE_SIZE = 20_000
ALLELES = ["effect_allele", "other_allele"]
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def simulate_variants(count=400, seed=0):
    """Return SNPs in genome order, a third of them palindromic, with harmonised columns."""
    rng = np.random.default_rng(seed)
    alleles = rng.permuted(np.tile(list("ACGT"), (count, 1)), axis=1)
    eaf = rng.uniform(0.02, 0.98, count).round(4)
    se, z = 1 / np.sqrt(2 * eaf * (1 - eaf) * SAMPLE_SIZE), rng.normal(0, 1.5, count)
    return pd.DataFrame(
        {
            "chrom": "7",
            "pos": 5_000_000 + 200 * np.arange(count),
            "rsid": [f"rs{900_000_000 + i}" for i in range(count)],
            "effect_allele": alleles[:, 0],
            "other_allele": alleles[:, 1],
            "beta": z * se,
            "se": se,
            "z": z,
            "p": 2 * norm.sf(np.abs(z)),
            "eaf": eaf,
            "n": SAMPLE_SIZE,
        }
    )


def build_panel_index(variants):
    """Return a panel index whose counted alleles are the effect alleles of `variants`."""
    index = variants.assign(
        variant_key=compute_variant_keys(variants), panel_row=np.arange(len(variants))
    )
    index["rs_number"] = parse_rs_numbers(variants["rsid"])
    return PanelIndex.from_frame("simulated", index)


def harmonise_test_file(path, panel=None, *, chain=None, fields=None, **settings):
    """Harmonise `path` against a panel of the variants in `panel`; `fields` go to StudyFile."""
    study = StudyFile.from_path(path, validate_settings(StudySettings, settings), **(fields or {}))
    target = Target() if panel is None else Target(Build.GRCH38, build_panel_index(panel), chain)
    result = harmonise_study(study.load_metadata(target.build), target)
    assert result.qc.rows_read == len(result.variants) + result.qc.rows_set_aside
    return result


def replace_values(variants, row_indices, **values):
    """Return a copy of `variants` with `values` assigned at `row_indices`."""
    variants = variants.copy()
    for name, value in values.items():
        variants.loc[row_indices, name] = value
    return variants


def swap_alleles(variants, row_indices=slice(None)):
    """Return `variants` with the effects at `row_indices` expressed for the other allele."""
    other = variants.assign(
        effect_allele=variants["other_allele"],
        other_allele=variants["effect_allele"],
        eaf=1 - variants["eaf"],
    )
    other[["beta", "z"]] *= -1
    return replace_values(
        variants, row_indices, **{name: other.loc[row_indices, name] for name in other}
    )


def flip_strand(variants, row_indices=slice(None)):
    """Return `variants` with the alleles at `row_indices` on the opposite strand."""
    return replace_values(
        variants, row_indices, **{a: variants[a].str.translate(_COMPLEMENT) for a in ALLELES}
    )


def is_palindromic(variants):
    return variants["effect_allele"].str.translate(_COMPLEMENT) == variants["other_allele"]


def assert_same_effects(actual, variants, tolerance=1e-6):
    for name in ("chrom", "pos", *ALLELES):
        assert actual[name].tolist() == variants[name].tolist(), name
    np.testing.assert_allclose(actual["z"], variants["z"], rtol=tolerance, atol=tolerance)


# Each tool's header. A column is NAME=TEMPLATE, formatted with a row's values.
_SITE = "CHR={chrom} BP={pos} SNP={rsid}"
LAYOUTS = {
    "GWAS-SSF": "chromosome={chrom} base_pair_location={pos} effect_allele={ea} other_allele={oa} "
    "beta={beta} standard_error={se} effect_allele_frequency={eaf} p_value={p} ref_allele=OA n={n}",
    "GWAS Catalog harmonised": "hm_rsid={rsid} hm_chrom={chrom} hm_pos={pos} hm_other_allele={oa} "
    "hm_effect_allele={ea} hm_beta={beta} hm_odds_ratio=NA hm_effect_allele_frequency={eaf} "
    "chromosome={chrom} base_pair_location=1 effect_allele={oa} other_allele={ea} beta={minus} "
    "effect_allele_frequency={oaf} standard_error={se} p_value={p}",
    "GWAS-VCF": "#CHROM={chrom} POS={pos} ID={rsid} REF={oa} ALT={ea} QUAL=. FILTER=PASS INFO=. "
    "FORMAT=ES:SE:LP:AF:SS trait={beta}:{se}:{lp}:{eaf}:{n}",
    "FinnGen": "#chrom={chrom} pos={pos} ref={oa} alt={ea} rsids={rsid},rs1 pval={p} mlogp={lp} "
    "beta={beta} sebeta={se} af_alt={eaf} af_alt_cases=0.5",
    "FinnGen meta-analysis": "#CHR={chrom} POS={pos} REF={oa} ALT={ea} fg_beta=1 all_meta_N=3 "
    "all_inv_var_meta_beta={beta} all_inv_var_meta_sebeta={se} all_inv_var_meta_p={p}",
    "Neale": "variant={chrom}:{pos}:{oa}:{ea} minor_allele={oa} minor_AF={maf} "
    "n_complete_samples={n} AC={ac} ytx=1 beta={beta} se={se} tstat={z} pval={p}",
    "Pan-UKB": "chr={chrom} pos={pos} ref={oa} alt={ea} af_meta={eaf} beta_meta={beta} "
    "se_meta={se} neglog10_pval_meta={lp} af_AFR=0.5 beta_AFR=-1 se_AFR=1",
    "PLINK 1.9": _SITE + " A1={ea} TEST=ADD NMISS={n} OR={odds} STAT={z} P={p}",
    "PLINK 2": "#CHROM={chrom} POS={pos} ID={rsid} REF={first} ALT={last} A1={ea} A1_FREQ={eaf} "
    "TEST=ADD OBS_CT={n} OR={odds} LOG(OR)_SE={se} Z_STAT={z} P={p}",
    "REGENIE": "CHROM={chrom} GENPOS={pos} ID={rsid} ALLELE0={oa} ALLELE1={ea} A1FREQ={eaf} N={n} "
    "TEST=ADD BETA={beta} SE={se} CHISQ=1 LOG10P={lp} EXTRA=NA",
    "SAIGE": "CHR={chrom} POS={pos} MarkerID={rsid} Allele1={oa} Allele2={ea} AC_Allele2={ac} "
    "AF_Allele2={eaf} BETA={beta} SE={se} Tstat=99 var=1 p.value={p} N={n}",
    "BOLT-LMM": _SITE + " GENPOS=0.5 ALLELE1={ea} ALLELE0={oa} A1FREQ={eaf} BETA={beta} SE={se} "
    "P_BOLT_LMM_INF={p} P_BOLT_LMM=1",
    "GEMMA": "chr={chrom} rs={rsid} ps={pos} n_miss=400 allele1={ea} allele0={oa} af={eaf} "
    "beta={beta} se={se} logl_H1=-1 l_remle=1 p_wald={p}",
    "fastGWA": _SITE + " A1={ea} A2={oa} N={n} AF1={eaf} BETA={beta} SE={se} P={p}",
    "METAL": "MarkerName={rsid} Allele1={ea_lower} Allele2={oa_lower} Freq1={eaf} Weight={n} "
    "Zscore={z} P-value={p} Direction=+-?",
    "GWAMA": "rs_number={rsid} reference_allele={ea} other_allele={oa} eaf={eaf} OR={odds} "
    "OR_se=9 OR_95L={low} OR_95U={high} z={z} p-value={p} n_studies=4 n_samples={n}",
    "PGC daner": _SITE + " A1={ea} A2={oa} FRQ_A_10000=0.5 FRQ_U_10000={eaf} OR={odds} SE={se} "
    "P={p} Direction=++-",
    "PGC": "CHROM={chrom} ID={rsid} POS={pos} A1={ea} A2={oa} FCAS=0.5 FCON={eaf} BETA={beta} "
    "SE={se} PVAL={p} NCAS=10000 NCON=10000",
    "PGC, first releases": "snpid={rsid} hg18chr={chrom} bp=1 a1={ea} a2={oa} or={odds} se={se} "
    "pval={p} CEUaf=.",
    "deCODE": "Chrom=chr{chrom} Pos={pos} Name=chr{chrom}:{pos}:{ea}:{oa} rsids={rsid} "
    "effectAllele={ea} otherAllele={oa} Beta={beta} Pval={p} SE={se} N={n} ImpMAF={maf}",
    "COJO": "SNP={rsid} A1={ea} A2={oa} freq={eaf} b={beta} se={se} p={p} N={n}",
    "COJO results": "Chr={chrom} SNP={rsid} bp={pos} refA={ea} freq={eaf} b={beta} se={se} p={p}",
    "LDSC": "SNP={rsid} A1={ea} A2={oa} Z={z} N={n}",
    "GMMAT": "CHR={chrom} SNP={rsid} cM=0 POS={pos} A1={oa} A2={ea} N={n} AF={eaf} "
    "SCORE={score} VAR={variance} PVAL={p}",
    "SNPTEST": "alternate_ids=. rsid={rsid} chromosome={chrom} position={pos} alleleA={oa} "
    "alleleB={ea} all_total={n} all_maf={maf} all_OR=2 frequentist_add_pvalue={p} "
    "frequentist_add_beta_1={beta} frequentist_add_se_1={se} frequentist_dom_beta_1={minus} "
    "frequentist_dom_se_1={se} comment=NA",
    "Hail": "locus={chrom}:{pos} alleles=['{oa}','{ea}'] n={n} sum_x={ac} beta={beta} "
    "standard_error={se} t_stat={z} p_value={p}",
    "MTAG": _SITE + " A1={ea} A2={oa} Z={minus} N={n} FRQ={eaf} mtag_beta={beta} mtag_se={se} "
    "mtag_z={z} mtag_pval={p}",
    "usual column names": "variant_id=chr{chrom}_{pos}_{oa}_{ea}_b38 Effect={beta} P-value={p}",
}
QTL_LAYOUTS = {
    "eQTL Catalogue": "molecular_trait_id={gene} chromosome={chrom} position={pos} ref={oa} "
    "alt={ea} maf={maf} pvalue={p} beta={beta} se={se} ac={ac} an={an} gene_id={gene} rsid={rsid}",
    "GTEx or tensorQTL": "phenotype_id={gene}.7 variant_id=chr{chrom}_{pos}_{oa}_{ea}_b38 af={eaf} "
    "ma_count={mac} pval_nominal={p} slope={beta} slope_se={se}",
    "eQTLGen": "Pvalue={p} SNP={rsid} SNPChr={chrom} SNPPos={pos} AssessedAllele={ea} "
    "OtherAllele={oa} Zscore={z} Gene={gene} GeneChr=1 GenePos=1 NrCohorts=30 NrSamples={n}",
    "MbQTL": "Gene={gene} GeneChr=1 GenePos=1 SNP={chrom}:{pos}:{rsid}:{first}_{last} "
    "SNPChr={chrom} SNPPos={pos} SNPAlleles={first}/{last} SNPEffectAllele={ea} "
    "SNPEffectAlleleFreq={eaf} MetaP={p} MetaPN={n} MetaPZ={z} MetaBeta={beta} MetaSE={se}",
    "OneK1K": "RSID={rsid} GENE_ID={gene} CHR={chrom} POS={pos} A1={oa} A2={ea} "
    "A2_FREQ_ONEK1K={eaf} A2_FREQ_HRC=0.5 SPEARMANS_RHO={beta} P_VALUE={p} ROUND=1 N={n}",
}


def format_in_layout(variants, layout):
    """Format `variants` in `layout`: a key of LAYOUTS or QTL_LAYOUTS, or a header template."""
    columns = dict(c.split("=") for c in (LAYOUTS | QTL_LAYOUTS).get(layout, layout).split())
    variants = variants.rename(columns={"effect_allele": "ea", "other_allele": "oa"})
    maf, half_width = (
        np.minimum(variants["eaf"], 1 - variants["eaf"]),
        norm.isf(0.025) * variants["se"],
    )
    values = variants.assign(
        minus=-variants["beta"],
        score=variants["beta"] / variants["se"] ** 2,
        variance=variants["se"] ** -2,
        odds=np.exp(variants["beta"]),
        low=np.exp(variants["beta"] - half_width),
        high=np.exp(variants["beta"] + half_width),
        lp=-np.log10(variants["p"].where(variants["p"] > 0)),
        oaf=1 - variants["eaf"],
        maf=maf,
        mac=2 * variants["n"] * maf,
        ac=2 * variants["n"] * variants["eaf"],
        an=2 * variants["n"],
        ea_lower=variants["ea"].str.lower(),
        oa_lower=variants["oa"].str.lower(),
        first=variants[["ea", "oa"]].min(axis=1),
        last=variants[["ea", "oa"]].max(axis=1),
    ).to_dict("records")
    return pd.DataFrame(
        {n: [template.format(**v) for v in values] for n, template in columns.items()}
    )
