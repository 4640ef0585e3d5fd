"""Read gene knowledge that is independent of GWAS: traits, drug targets and interactions."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from locusmith.formats.tabular.column_aliases import GENE_ALIASES, AliasedTable, encode_categories

_ONTOLOGY_ALIASES = (
    "trait_ids trait_id efo_id efo diseaseId diseaseFromSourceMappedId indication_mesh_id mesh_id "
    "hpo_id hpo_term_id mondo_id ontology_id ontology"
)
_TRAIT_ALIASES = f"{_ONTOLOGY_ALIASES} trait disease indication phenotype study_id"
# Pharmaprojects' highest phase is ccat. Its ccatnum counts from preclinical, and so is not read.
_PHASE_ALIASES = "phase clinicalPhase maxPhaseForIndication max_phase_for_ind max_phase ccat"
# Phase 4 denotes any approved drug. ChEMBL codes early phase 1 as 0.5.
_PHASE_LABELS = {
    0: "0 05 preclinical early1 earlyi",
    1: "1 i",
    2: "2 ii",
    3: "3 iii preregistration",
    4: "4 iv launched approved approval marketed registered",
}
_PHASES = {label: phase for phase, labels in _PHASE_LABELS.items() for label in labels.split()}
_INTERACTION_FIELDS = {
    "first": "protein1 node1 targetA gene_left gene1 gene_a preferredName_A",
    "second": "protein2 node2 targetB gene_right gene2 gene_b preferredName_B",
    "score": "combined_score scoring score",
}


def read_trait_genes(path: Path) -> pd.DataFrame:
    """Return `gene` and `traits`, with `score` if `path` has one."""
    fields = {
        "gene": GENE_ALIASES,
        "traits": _TRAIT_ALIASES,
        "score": "score associationScore resourceScore",
    }
    table = AliasedTable(path, fields)
    table.require_fields("gene", "traits")
    return table.read(["score"])


def read_drug_targets(path: Path) -> pd.DataFrame:
    """Return `gene`, `traits` and `phase` (0 to 4). Without a phase column, every phase is 4."""
    table = AliasedTable(
        path, {"gene": GENE_ALIASES, "traits": _TRAIT_ALIASES, "phase": _PHASE_ALIASES}
    )
    table.require_fields("gene", "traits")
    rows = table.read()
    if "phase" not in rows:
        if any(re.search("(?i)phase|stage|status", name) for name in table.file.names):
            table.require_fields("phase")
        return rows.assign(phase=4)
    # A trial that spans two phases, such as II/III, counts as the earlier one.
    labels = (
        rows["phase"].str.replace(r"(?i)phase[ _]*|/.*|^-1.*", "", regex=True).replace("", None)
    )
    return rows.assign(phase=encode_categories(path, labels, _PHASES, "a clinical phase").fillna(0))


def read_trait_ids(path: Path) -> pd.DataFrame:
    """Return each `trait` and the `ids` that identify it in other files."""
    table = AliasedTable(
        path, {"trait": "trait study_id study", "ids": f"{_ONTOLOGY_ALIASES} ids id"}
    )
    table.require_fields("trait", "ids")
    return table.read()


def read_interactions(path: Path) -> Iterator[pd.DataFrame]:
    """Yield batches of `first`, `second` and `score`. Without a score column, every score is 1."""
    table = AliasedTable(path, _INTERACTION_FIELDS)
    table.require_fields("first", "second")
    fields = {column: field for field, column in table.columns_by_field.items()}
    for batch in table.file.iter_batches(table.get_types(["score"])):
        rows = batch.rename_columns(fields).to_pandas()
        yield rows if "score" in rows else rows.assign(score=1.0)
