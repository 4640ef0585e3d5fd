"""Mapping of a QTL study's gene symbols, Entrez ids or probes to the annotation's gene ids."""

import pandas as pd
import pyarrow.compute as pc

from locusmith.formats.studies.credible_sets import CredibleSetFile
from locusmith.genome.builds import Build
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.ingest.study_file import StudyFile
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.settings.study import Kind
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.schema import Tables
from locusmith.store.tables.finemap import SIGNALS, WINDOWS
from locusmith.store.tables.study import NOTES

_ENSEMBL_PREFIX = "ENSG"
_MAX_LISTED_NAMES = 3


def has_gene_names(study: StudyFile, build: Build, *, is_credible_sets: bool) -> bool:
    """Return whether `study` is of QTLs whose first rows name a gene other than by Ensembl id.

    Only such a study's results depend on the annotation.
    """
    if study.kind == Kind.GWAS:
        return False
    if study.gene:
        return _ENSEMBL_PREFIX not in study.gene
    if is_credible_sets:
        file = CredibleSetFile(study.path, study.settings.column, build)
        table, column = file.table, file.columns.get("gene_id") or file.columns.get("trait")
    else:
        mapping = study.list_files()[0].map_columns(build)
        table, columns = mapping.table, mapping.columns
        column = columns.get("gene_id") or columns.get("molecular_trait_id")
    names = table.read_sample().get(column or "")
    return names is not None and not pc.all(pc.match_substring(names, _ENSEMBL_PREFIX)).as_py()


def map_qtl_genes(
    study_id: str, tables: Tables, genes: pd.DataFrame, aliases: pd.Series | None
) -> Tables:
    """Return a study's `tables` with each `gene_id` that names one of `genes` replaced by its id.

    Other names are retained, and counted in a note. `aliases` is as for `to_gene_ids`.
    """
    tables = dict(tables)
    traits = tables.get(WINDOWS, tables.get(SIGNALS))
    if traits is None:
        return tables
    names = _get_gene_names(traits).dropna().drop_duplicates()
    gene_ids = to_gene_ids(names, genes, aliases).set_axis(names)
    for table, frame in tables.items():
        if "gene_id" in table.schema.names:
            mapped_ids = _get_gene_names(frame).map(gene_ids.dropna()).astype("str")
            tables[table] = frame.assign(gene_id=mapped_ids.fillna(frame["gene_id"]))
    text = f"{gene_ids.count():,} of its {len(names):,} gene names were mapped to the annotation."
    if len(unmatched := gene_ids.index[gene_ids.isna()]):
        text += (
            f" The others, such as {', '.join(unmatched[:_MAX_LISTED_NAMES])}, are colocalised but "
            "not loaded into gene scores. To map probes or old symbols, pass --gene-ids."
        )
    notes = tables[NOTES][tables[NOTES]["code"] != IngestNoteCode.SETS_WITHOUT_GENE]
    note = build_notes_frame(study_id, "import", [Note(IngestNoteCode.GENES_MAPPED, text)])
    return tables | {NOTES: pd.concat([notes, note], ignore_index=True)}


def _get_gene_names(frame: pd.DataFrame) -> pd.Series:
    """Return each row's `gene_id`, or else its molecular trait."""
    names = frame["gene_id"].astype("str")
    if "molecular_trait_id" in frame:
        names = names.fillna(frame["molecular_trait_id"].astype("str"))
    return names
