"""Export a study's gene results in the formats of MAGMA and pops.py."""

from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.genes.magma import write_genes_out, write_genes_raw
from locusmith.formats.tabular.tsv import write_tsv
from locusmith.methods.gene_test import build_correlation_matrix
from locusmith.store.reader import Store
from locusmith.store.tables.genes import GENE_LD


def write_magma(store: Store, study_id: str, prefix: Path) -> list[Path]:
    """Write `prefix`.genes.out and, if the study has gene correlations, `prefix`.genes.raw.

    Returns the written paths.
    """
    tests = store.table("gene_tests", studies=[study_id])
    if tests.empty:
        raise InputError(f"{store.location} has no gene tests for {study_id}.")
    tests["gene"] = tests["gene_id"]
    (study,) = (study for study in store.manifest.studies if study.study_id == study_id)
    ld = store.results.read_frame(GENE_LD, study.results["gene_ld"].values())
    if len(ld):
        by_chrom = tests.groupby("chrom", sort=False)
        tests = pd.concat(
            _attach_correlations(chrom_tests, ld[ld["chrom"] == chrom])
            for chrom, chrom_tests in by_chrom
        )
    writers = {"out": write_genes_out} | ({"raw": write_genes_raw} if len(ld) else {})
    paths = [Path(f"{prefix}.genes.{kind}") for kind in writers]
    for path, write in zip(paths, writers.values(), strict=True):
        with path.open("w", encoding="utf-8") as file:
            write(tests, file)
    return paths


def write_pops(store: Store, study_id: str, prefix: Path) -> list[Path]:
    """Write each gene's score and z to `prefix`.preds. Return no paths if there are no scores."""
    scores = store.table("pops", studies=[study_id])
    if scores.empty:
        return []
    z = store.table("gene_tests", studies=[study_id]).set_index("gene_id")["z"]
    columns = {"ENSGID": scores["gene_id"], "PoPS_Score": scores["score"]}
    path = Path(f"{prefix}.preds")
    with path.open("w", encoding="utf-8") as file:
        write_tsv(pd.DataFrame(columns | {"Y": scores["gene_id"].map(z)}), file)
    return [path]


def _attach_correlations(tests: pd.DataFrame, ld: pd.DataFrame) -> pd.DataFrame:
    """Return `tests` in the order of `ld`, with correlations restricted to the tested genes."""
    is_tested = ld["gene_id"].isin(tests["gene_id"]).to_numpy()
    matrix = build_correlation_matrix(ld["correlations"])[is_tested][:, is_tested]
    correlations = [row[(row != 0).argmax() : gene_index] for gene_index, row in enumerate(matrix)]
    return (
        tests.set_index("gene_id").loc[ld["gene_id"][is_tested]].assign(correlations=correlations)
    )
