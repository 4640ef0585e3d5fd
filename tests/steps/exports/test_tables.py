"""Tests of table exports as TSV, Parquet and xlsx, and of gene result exports."""

from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.tabular import xlsx
from locusmith.steps.exports.api import export
from locusmith_orchestrator import run
from tests.support.cli import read_cli_table, run_cli
from tests.support.signals import write_coding_gene_gtf, write_input_table


def test_export_command_keeps_formula_like_names_as_text(tmp_path):
    trait, symbol = '=CONCAT("<i>", A1)', "=A1&'<b>[/b]'"
    genes = write_coding_gene_gtf(tmp_path, 1000, 1200)
    genes.write_text(genes.read_text().replace("ONE", symbol))
    sets = write_input_table(
        tmp_path, "sets", {"set": [1], "variant": ["1_1100_A_G_b38"], "pip": [1.0]}
    )
    store = run(sets, trait=trait, genes=genes, build="GRCh38", out=tmp_path / "store").location
    run_cli("export", store, format="xlsx", out=tmp_path / "all.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "all.xlsx")
    for table, column, text in ("studies", "trait", trait), ("gene_scores", "symbol", symbol):
        assert read_cli_table("export", store, table)[column].item() == f"'{text}"
        cell = {header_cell.value: cell for header_cell, cell in workbook[table].columns}[column]
        assert (cell.value, cell.data_type) == (text, "s")
    assert symbol in run_cli("lookup", store, gene=symbol).stdout


@pytest.mark.parametrize(
    ("name", "read_table"),
    [
        ("a.tsv.gz", pd.read_table),
        ("a.parquet", pd.read_parquet),
        ("a.xlsx", partial(pd.read_excel, engine="openpyxl")),
    ],
)
def test_export_infers_format_from_suffix(store, tmp_path, name, read_table):
    export(store, "credible_sets", out=tmp_path / name)
    actual, expected = (
        read_table(tmp_path / name).astype({"chrom": "str"}),
        store.table("credible_sets"),
    )
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-7)


def test_export_filters_all_tables_by_study(store, tmp_path):
    qtl = "simulated_tissue_1"
    export(store, format="parquet", out=tmp_path / "all", study=[qtl], sets_overlap=True)
    assert set(pd.read_parquet(tmp_path / "all/signals.parquet")["study_id"]) == {qtl}
    pairs = store.table("colocalisations").query("other_study_id == @qtl")
    actual = pd.read_parquet(tmp_path / "all/colocalisations.parquet")
    assert 0 < len(actual) == pairs["sets_overlap"].sum() < len(pairs)
    assert not (tmp_path / "all/gene_scores.parquet").exists()


def test_failed_export_preserves_existing_file(store, tmp_path, monkeypatch):
    (path := tmp_path / "a.xlsx").write_text("earlier")
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="worksheet limit is 3"):
        export(store, "signals", out=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("signal", {}, "no table 'signal'"),
        (None, {}, "Name a table"),
        ("signals", {"study": ["ldl"]}, "no study 'ldl'. It has simulated"),
        ("signals", {"sets_overlap": True}, "filters colocalisations"),
        ("signals", {"out": "a.csv"}, "written as .tsv"),
        ("signals", {"out": "file/a.tsv"}, "cannot be written"),
        ("signals", {"format": "magma", "out": "a"}, "takes no table"),
        ("signals", {"format": "open-targets", "out": "a"}, "it has credible_set"),
        (None, {"format": "gwas-ssf"}, "Pass --out"),
        (None, {"format": "gwas-ssf", "out": "a.txt"}, "ends in .tsv"),
        (None, {"format": "gwas-ssf", "out": "a.tsv", "study": ["simulated_tissue_1"]}, "has none"),
    ],
)
def test_export_rejects_invalid_options(store, tmp_path, monkeypatch, table, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        export(store, table, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_export_writes_magma_files(store, tmp_path):
    paths = export(store, format="magma", out=tmp_path / "new/trait").paths
    assert [path.name for path in paths] == ["trait.genes.out", "trait.genes.raw"]
    actual = pd.read_table(paths[0], sep=r"\s+").set_index("GENE")["ZSTAT"]
    expected = store.table("gene_tests").set_index("gene_id")["z"]
    np.testing.assert_allclose(actual[expected.index], expected, atol=1e-3)


def test_export_writes_pops_file(dataset_directory, references, tmp_path):
    scores = write_input_table(tmp_path, "s", {"ENSGID": ["SIMG00000001"], "PoPS_Score": [0.25]})
    gwas = dataset_directory / "simulated_trait_1.tsv.gz"
    store = run(gwas, pops_scores=scores, out=tmp_path / "store", **references)
    (path,) = export(store, format="pops", out=tmp_path).paths
    assert path.name == "simulated_trait_1.preds"
    assert pd.read_table(path).iloc[0, :2].tolist() == ["SIMG00000001", 0.25]
