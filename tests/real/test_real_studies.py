"""Compare harmonised published files with their columns, parsed independently with pandas."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from locusmith.errors import InputError
from locusmith.genome.variants import trim_alleles
from locusmith_orchestrator.harmonising import harmonise_file

_QTL = "position alt ref beta/se"
_CAD = "BP EA NEA BETA/SE"
_SSF = "base_pair_location effect_allele other_allele beta/standard_error"
# A position or rsID, the effect allele, the other allele, and z.
FILES = {
    "cases/apoe_dementia/gwas*": "pos alt ref beta_EUR/se_EUR",
    "cases/cad_genomewide/gwas*": _CAD,
    "cases/chr16_ldl_twas/gwas*": "id A1 A2 z",
    "cases/chr22*/*metal*": "MarkerName Allele1 Allele2 Effect/StdErr",
    "cases/chr22*/*PH251*": _CAD,
    "cases/chr22*/*fastGWA*": "POS A1 A2 BETA/SE",
    "cases/crohn*/*FINNGEN*": "POS ALT REF BETA/abs(BETA)*from_p",
    "cases/crohn*/*UKBB*": "POS ALT REF (OR-1)/abs(OR-1)*from_p",
    "cases/ctla4*/eqtl*": _QTL,
    "cases/ctla4*/gwas*": "POS ALT REF beta/se",
    "cases/fto_locus/gwas*": "position effect_allele other_allele effect/std_err",
    "cases/hmgcr_ldl/eqtl*": _QTL,
    "cases/hmgcr_ldl/gwas*": "POS ALT REF ES/SE",
    "cases/mark3*/eqtl*": "variant_pos alt ref slope/slope_se",
    "cases/mark3*/gwas*": "BP ALLELE1 ALLELE0 BETA/SE",
    "cases/sort1*/eqtl*": _QTL,
    "cases/sort1*/gwas_CAD*": _CAD,
    "cases/sort1*/gwas_LDL*": "pos effect_allele other_allele beta/se",
    "cases/zbtb38*/gwas*": "POS A1 not_A1 T_STAT",
    "formats/bolt*": "BP ALLELE1 ALLELE0 BETA/SE",
    "formats/daner*": "SNP A1 A2 (OR-1)/abs(OR-1)*from_p",
    "formats/decode*": "Pos effectAllele otherAllele Beta/SE",
    "formats/finngen_R9_sumstats*": "pos alt ref beta/sebeta",
    "formats/finngen_mvp*": "POS ALT REF all_inv_var_meta_beta/all_inv_var_meta_sebeta",
    "formats/giant_bmi*": "SNP A1 A2 BETA/SE",
    "formats/giant_height*": _SSF,
    "formats/gtex*": "pos alt ref slope/slope_se",
    "formats/gwas_ssf*.gz": _SSF,
    "formats/gwas_vcf*": "POS ALT REF ES/SE",
    "formats/gwascatalog_hm*": "hm_pos hm_effect_allele hm_other_allele hm_beta/standard_error",
    "formats/ldsc*": "SNP A1 A2 Z",
    "formats/metal*": "MarkerName Allele1 Allele2 Zscore",
    "formats/neale*": "pos ALT REF tstat",
    "formats/regenie_style*": "GENPOS ALLELE1 ALLELE0 Effect/StdErr",
    "formats/saige*": "POS Allele2 Allele1 BETA/SE",
    "formats/ssgac*": "POS A1 A2 Beta/SE",
}


def read_with_pandas(path):
    lines = [line for line in gzip.decompress(path.read_bytes()).decode().split("\n") if line]
    lines = [line for line in lines if not line.startswith("##")]
    rows = pd.read_table(io.StringIO("\n".join(lines)), sep="\t" if "\t" in lines[0] else " ")
    if "FORMAT" in rows:
        rows[["ES", "SE"]] = rows.iloc[:, -1].str.split(":", expand=True)[[0, 1]].astype(float)
    if "ytx" in rows:
        rows[["REF", "ALT"]] = rows["variant"].str.split(":", expand=True)[[2, 3]]
    if "OBS_CT" in rows:
        rows["not_A1"] = rows["REF"].where(rows["A1"] == rows["ALT"], rows["ALT"])
    return rows.assign(from_p=norm.isf(rows["P"] / 2)) if "P" in rows else rows


@pytest.mark.parametrize("pattern", FILES)
def test_harmonise_preserves_alleles_and_signed_z(pattern, data_directory):
    site, effect, other, z = FILES[pattern].split()
    paths = list(data_directory.glob(pattern))
    assert paths
    for path in paths:
        rows, actual = read_with_pandas(path), harmonise_file(path)
        rows = rows.assign(expected_z=rows.eval(z)).dropna(subset=[site, effect, other])
        shift, *alleles = zip(
            *map(trim_alleles, rows[effect].str.upper(), rows[other].str.upper(), strict=True),
            strict=True,
        )
        key = "rsid" if rows[site].dtype == "str" else "pos"
        site_keys = rows[site] if key == "rsid" else rows[site].astype(int) + np.array(shift)
        expected = rows[["expected_z"]].assign(
            **{key: site_keys}, effect_allele=alleles[0], other_allele=alleles[1]
        )
        actual = actual.dropna(subset=key)
        merged = actual.reset_index().merge(expected)
        # If beta and SE are rounded or absent, z is derived from p and only its sign must match.
        is_same = np.isclose(merged["z"], merged["expected_z"], rtol=1e-3, atol=1e-3)
        is_same |= (merged["z_source"] == "signed p") & ~(merged["z"] * merged["expected_z"] < 0)
        assert merged.loc[is_same, "index"].nunique() == len(actual), path.name
        assert len(actual) >= 0.7 * len(expected.drop_duplicates()), path.name


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("plink19.assoc.linear.gz", "the other allele"),
        ("plink19.qassoc.gz", "Supply the effect allele"),
        ("regenie.regenie.gz", "A, C, G and T"),
        ("gwascatalog_ancestries.tsv.gz", "--catalog-ancestries"),
        ("gwascatalog_studies.tsv.gz", "associations"),
    ],
)
def test_harmonise_reports_remedy_for_incomplete_file(name, remedy, data_directory):
    with pytest.raises(InputError, match=remedy):
        harmonise_file(data_directory / "formats" / name)


def test_harmonise_derives_signs_from_catalog_text(data_directory):
    path = data_directory / "formats/gwascatalog_associations.tsv.gz"
    rows, actual = read_with_pandas(path).dropna(subset="CHR_POS"), harmonise_file(path)
    merged = actual.merge(rows, left_on="rsid", right_on="SNPS")
    assert len(merged) == len(rows)
    assert (
        merged["STRONGEST SNP-RISK ALLELE"].eq(merged["rsid"] + "-" + merged["effect_allele"]).all()
    )
    assert (merged["z"] > 0).eq(merged["95% CI (TEXT)"].str.contains("increase")).all()
