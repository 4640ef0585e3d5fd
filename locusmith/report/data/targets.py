"""Builds the data of targets: each study's, for its traits' pages, and each gene's."""

from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.report.data.colocalisations import PAIR_COLUMNS
from locusmith.report.data.tables import ReportTables
from locusmith.steps.coloc_queries import read_matching_pairs
from locusmith.steps.targets.codes import Direction
from locusmith.store.keys import RESULT_KEY
from locusmith.store.manifest import StudyRecord
from locusmith.store.query.sorting import sort_rows
from locusmith.store.reader import convert_to_frame
from locusmith.store.tables.enrichments import ENRICHMENTS
from locusmith.store.tables.targets import CIS_MR, TARGET_DIRECTIONS, TARGETS
from locusmith.store.target_view import OTHER_TRAITS_COLUMN, read_traits_by_gene

# A less probable gene is listed only if it is a signal's top gene or has a direction.
MIN_TARGET_PROBABILITY = 0.05
_MAX_FEATURES_PER_SOURCE = 30
_TRAIT_COLUMNS = ["study_id", "trait"]


class TargetDataBuilder:
    """Builds the files that are derived from the targets stage and from QTL colocalisations."""

    def __init__(self, tables: ReportTables) -> None:
        self._tables = tables

    def build_study_data(self, study: StudyRecord) -> dict[str, object]:
        """Return the targets and enrichments of `study`, as assets/pages/study.js reads them."""
        targets = self._targets[self._targets["study_id"] == study.study_id]
        # The names of the user's columns are arbitrary text, which a key of a data file cannot be.
        names = targets.loc[:, OTHER_TRAITS_COLUMN:].columns[1:]
        unused_names = [name for name in names if targets[name].isna().all()]
        names = names.drop(unused_names)
        keys = {name: f"annotation_{index}" for index, name in enumerate(names)}
        return {
            "targets": targets.drop(columns=unused_names).rename(columns=keys),
            "annotationNames": list(names),
            "enrichments": self._read_enrichments(study),
        }

    def build_gene_data(self, chrom: str) -> dict[str, object]:
        """Return the evidence on the genes on `chrom`, as assets/pages/gene.js reads it."""
        genes = self._tables.genes
        gene_ids = genes.loc[genes["chrom"] == chrom, "gene_id"]
        frames = self._gene_frames
        return {name: frame[frame["gene_id"].isin(gene_ids)] for name, frame in frames.items()}

    def build_shared_qtls(self) -> pd.DataFrame:
        """Return the QTL study, the gene and the GWAS signal of each colocalised pair."""
        pairs = self._qtl_pairs[self._qtl_pairs["verdict"] == "shared"]
        return pairs[["other_study_id", "gene_id", "signal_id"]].drop_duplicates()

    def _read_enrichments(self, study: StudyRecord) -> pd.DataFrame:
        rows = self._tables.store.results.read_arrow(
            ENRICHMENTS,
            study.get_result_keys(),
            where=lambda rows: pc.less_equal(rows["rank"], pa.scalar(_MAX_FEATURES_PER_SOURCE)),
        )
        frame = convert_to_frame(sort_rows(rows.drop_columns(RESULT_KEY), ENRICHMENTS))
        return frame if frame["trait"].nunique() == 1 else self._select_shown_traits(frame)

    @cached_property
    def _targets(self) -> pd.DataFrame:
        def is_listed(rows: pa.Table) -> pa.ChunkedArray:
            is_probable = pc.greater_equal(rows["probability"], MIN_TARGET_PROBABILITY)
            has_direction = pc.not_equal(rows["effect_direction"], Direction.UNKNOWN.value)
            is_top = pc.greater(rows["top_signal_count"], 0)
            return pc.or_(pc.or_(is_probable, has_direction), is_top)

        store = self._tables.store
        keys = [key for study in self._tables.studies for key in study.get_result_keys()]
        rows = store.results.read_arrow(TARGETS, keys, where=is_listed).drop_columns(RESULT_KEY)
        targets = convert_to_frame(sort_rows(store.complete_rows(TARGETS, rows), TARGETS))
        return targets[targets["signal_id"].isin(self._tables.signals["signal_id"])]

    @cached_property
    def _qtl_pairs(self) -> pd.DataFrame:
        """Every pair of a shown signal and a gene's QTL, by decreasing H4."""
        study_ids = [study.study_id for study in self._tables.studies]
        pairs = read_matching_pairs(self._tables.store, "study_id", study_ids, PAIR_COLUMNS)
        pairs = pairs[pairs["signal_id"].isin(self._tables.signals["signal_id"])]
        pairs = pairs.dropna(subset="gene_id").drop(columns=["trait", "grade", "flags"])
        pairs = pairs.assign(is_untestable=pairs["verdict"] == "untestable")
        sort_columns = ["is_untestable", "h4", "signal_id", "other_signal_id", "method"]
        return pairs.sort_values(sort_columns, ascending=[True, False, True, True, True])

    @cached_property
    def _gene_frames(self) -> dict[str, pd.DataFrame]:
        tables, store = self._tables, self._tables.store
        targets = self._targets.loc[:, :OTHER_TRAITS_COLUMN].drop(columns=OTHER_TRAITS_COLUMN)
        shown_traits = set(targets["trait"])
        other_traits = [
            (gene_id, trait)
            for gene_id, traits in sorted(
                read_traits_by_gene(store.results, store.published_keys).items()
            )
            for trait in traits
            if trait not in shown_traits
        ]
        return {
            "targets": targets,
            "otherTraits": pd.DataFrame(other_traits, columns=["gene_id", "trait"], dtype="str"),
            "directions": tables.read_table(TARGET_DIRECTIONS),
            "estimates": self._select_shown_traits(tables.read_table(CIS_MR)),
            "pairs": self._qtl_pairs,
        }

    def _select_shown_traits(self, rows: pd.DataFrame) -> pd.DataFrame:
        shown = pd.MultiIndex.from_frame(self._targets[_TRAIT_COLUMNS])
        return rows[pd.MultiIndex.from_frame(rows[_TRAIT_COLUMNS]).isin(shown)]
