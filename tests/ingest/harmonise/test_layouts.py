"""Tests that each layout is detected from its header and reproduces the simulated rows."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.layouts import LAYOUTS as DECLARED_LAYOUTS
from locusmith.formats.studies.column_map import map_columns
from locusmith.formats.studies.sumstats import read_sumstats
from locusmith.ingest.study_file import StudyFile
from locusmith.settings.study import Kind
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.cli import run_cli
from tests.support.studies import (
    LAYOUTS,
    QTL_LAYOUTS,
    SAMPLE_SIZE,
    assert_same_effects,
    format_in_layout,
    harmonise_test_file,
    swap_alleles,
)

GENES = ["ENSG00000000001", "ENSG00000000002"]


def test_fixtures_cover_every_layout():
    tested = {*LAYOUTS, *QTL_LAYOUTS, "GWAS Catalog associations"}
    assert {layout.name for layout in DECLARED_LAYOUTS} == tested


@pytest.mark.parametrize("layout", LAYOUTS)
def test_harmonise_reads_gwas_layout(layout, variants, write_file):
    result = harmonise_test_file(
        write_file(format_in_layout(swap_alleles(variants, variants.index % 3 == 0), layout)),
        variants,
    )
    assert result.qc.layout == layout
    assert_same_effects(result.variants, variants)
    for name in ("eaf", "n", "beta"):
        if result.variants[name].notna().any():
            np.testing.assert_allclose(result.variants[name], variants[name], rtol=1e-4)
    assert result.variants["eaf"].notna().all() == any(
        placeholder in LAYOUTS[layout] for placeholder in ("{eaf", "{ac")
    )


@pytest.mark.parametrize("layout", QTL_LAYOUTS)
def test_harmonise_reads_qtl_layout(layout, variants, write_file):
    two_genes = pd.concat(
        [variants.assign(gene=GENES[1]), swap_alleles(variants).assign(gene=GENES[0])]
    )
    result = harmonise_test_file(
        write_file(format_in_layout(two_genes, layout)), variants, fields={"kind": Kind.EQTL}
    )
    assert result.qc.layout == layout
    assert result.variants["gene_id"].unique().tolist() == GENES
    assert_same_effects(result.variants, pd.concat([variants, variants]))
    np.testing.assert_allclose(result.variants["n"], SAMPLE_SIZE)


def test_harmonise_rejects_qtls_as_gwas_or_without_genes(variants, write_file):
    two_genes = pd.concat(
        [variants.assign(gene=GENES[0]), variants.assign(gene=GENES[1], beta=0.0, p=1.0)]
    )
    with pytest.raises(InputError, match="--qtl"):
        harmonise_test_file(write_file(format_in_layout(two_genes, "eQTL Catalogue")))
    with pytest.raises(InputError, match="--qtl-gene"):
        harmonise_test_file(write_file(variants), fields={"kind": Kind.EQTL})
    assert set(harmonise_file(write_file(variants), qtl_gene=GENES[0])["gene_id"]) == {GENES[0]}


@pytest.mark.parametrize("layout", ["GWAS-SSF", "GWAS-VCF", "GWAS Catalog harmonised", "REGENIE"])
def test_read_sumstats_maps_chromosome_25_by_layout(layout, variants, write_file):
    mapping = map_columns(write_file(format_in_layout(variants.assign(chrom="25"), layout)))
    (batch,) = read_sumstats(mapping, None, None)
    assert set(batch["chrom"].to_pylist()) == {"25" if layout == "REGENIE" else "MT"}


@pytest.mark.parametrize("suffix", [".tsv.gz", ".tsv.bz2", ".parquet"])
def test_harmonise_reads_compressed_and_parquet_files(suffix, variants, write_file):
    assert_same_effects(harmonise_test_file(write_file(variants, suffix)).variants, variants)


@pytest.mark.parametrize("name", ["chrX", "23", "x", "23.0", "NC_000023.11", "PAR1"])
def test_harmonise_normalises_chromosome_x_aliases(name, variants, write_file):
    assert set(harmonise_test_file(write_file(variants.assign(chrom=name))).variants["chrom"]) == {
        "X"
    }


def test_harmonise_excludes_non_additive_tests(variants, write_file):
    table = format_in_layout(variants, "PLINK 2")
    result = harmonise_test_file(write_file(pd.concat([table, table.assign(TEST="SEX", OR="2")])))
    assert_same_effects(result.variants, variants)
    assert result.qc.set_aside_reasons == "not the additive test: 400"


def test_harmonise_selects_requested_pan_ukb_ancestry(variants, write_file):
    result = harmonise_test_file(write_file(format_in_layout(variants, "Pan-UKB")), ancestry="AFR")
    assert set(result.variants["z"]) == {-1}


def test_harmonise_uses_vcf_filter_and_header_sample_size(variants, write_file):
    table = format_in_layout(variants, LAYOUTS["GWAS-VCF"].replace(":SS", "").replace(":{n}", ""))
    table.loc[0, "FILTER"] = "LowQual"
    header = "##fileformat=VCFv4.2\n##SAMPLE=<ID=trait,TotalControls=30000,TotalCases=10000>\n"
    result = harmonise_test_file(write_file(header + table.to_csv(sep="\t", index=False), ".vcf"))
    assert_same_effects(result.variants, variants[1:])
    assert result.qc.n == 30_000


def test_study_file_reads_gwas_ssf_metadata(variants, write_file):
    path = write_file(
        format_in_layout(variants.assign(pos=variants["pos"] - 1), "GWAS-SSF").drop(columns="n")
    )
    path.with_name(f"{path.name}-meta.yaml").write_text(
        "trait_description: [height]\nontology_mapping: [EFO_0004339]\ngenome_assembly: GRCh38\n"
        "coordinate_system: 0-based\nsamples:\n"
        "- {sample_size: 3000, case_count: null, sample_ancestry_category: [European]}\n"
        "- {sample_size: 1000, sample_ancestry_category: [East Asian]}\n"
    )
    settings = StudyFile.from_path(path).load_metadata(None).settings
    assert (settings.trait, settings.trait_ids, settings.n) == ("height", ("EFO_0004339",), 4000)
    assert settings.ancestry == "EUR=0.75,EAS=0.25"
    assert_same_effects(harmonise_test_file(path, variants, min_mac=0).variants, variants)


def test_harmonise_reads_gwas_catalog_downloads(write_file):
    columns = ["STUDY ACCESSION", "STRONGEST SNP-RISK ALLELE", "OR or BETA", "95% CI (TEXT)"]
    hits = pd.DataFrame(
        [
            ("GCST1", "rs1-A", 1.2, "[1.1-1.3]"),
            ("GCST1", "rs2-C", 0.8, "[0.7-0.9]"),
            ("GCST2", "rs3-G", 0.03, "[0.02-0.04] unit decrease"),
            ("GCST2", "rs4-?", 0.03, "[0.02-0.04] unit increase"),
            ("GCST2", "rs5-T", 0.03, "NR"),
        ],
        columns=columns,
    ).assign(CHR_ID=1, CHR_POS=[f"{n},000,000" for n in range(1, 6)], PVALUE_MLOG=400.0)
    ancestries_path = write_file(
        "STUDY ACCESSION\tSTAGE\tNUMBER OF INDIVIDUALS\tBROAD ANCESTRAL CATEGORY\n"
        "GCST1\tinitial\t5000\tEuropean\nGCST1\treplication\t9000\tEast Asian\n"
    )
    variants = harmonise_file(write_file(hits), catalog_ancestries=ancestries_path)
    assert variants["study_id"].tolist() == hits["STUDY ACCESSION"].tolist()
    np.testing.assert_array_equal(np.sign(variants["z"]), [1, -1, -1, np.nan, np.nan])
    np.testing.assert_allclose(variants["neg_log10_p"], 400)
    np.testing.assert_array_equal(variants["n"], [5000, 5000, np.nan, np.nan, np.nan])
    assert variants["pos"].tolist() == [n * 10**6 for n in range(1, 6)]
    with pytest.raises(InputError, match="line 2: no rows"):
        harmonise_file(write_file(hits[:0]))
    with pytest.raises(InputError, match="--catalog-ancestries"):
        harmonise_file(ancestries_path)


def test_harmonise_ignores_id_positions_on_another_build(variants, write_file):
    table = variants.drop(columns="rsid").assign(snp="7:" + (variants["pos"] - 999).astype(str))
    result = harmonise_test_file(write_file(table.assign(pos=table["pos"].mask(table.index == 0))))
    assert_same_effects(result.variants, variants[1:])


def test_harmonise_command_prints_rows_and_mapping(variants, write_file):
    result = run_cli("harmonise", write_file(format_in_layout(variants, "REGENIE")))
    assert "Read as REGENIE: " in result.stderr
    assert "effect_allele=ALLELE1" in result.stderr
    assert result.stdout.startswith(
        "chrom\tpos\trsid\teffect_allele\tother_allele\tbeta\tse\tz\tneg"
    )
    assert_same_effects(harmonise_test_file(write_file(result.stdout)).variants, variants)
