"""Matching of the trait and gene names in external files to the ids being evaluated."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.evaluation.known_genes import read_trait_ids
from locusmith.formats.tabular.column_aliases import AliasedTable, encode_categories
from locusmith.reference.gene_ids import read_aliases, to_gene_ids
from locusmith.settings.evaluate import IdMappingSettings
from locusmith.store.reader import Store
from locusmith.store.schema import FrameSchema
from locusmith.store.tables.reference import GENES

# A comma separates ontology ids, but is part of a name such as "Diabetes Mellitus, Type 2".
_NAME_SEPARATOR = r"[;|]|,\s*(?=[A-Za-z]+[_:]?\d{4})"

# One row for each normalised `name` of each `trait`.
TRAIT_ALIASES = FrameSchema("trait aliases", required=("trait", "name"))
STUDY_TRAITS = FrameSchema("study traits", ("study_id", "trait", "trait_ids", "trait_name"))


@dataclass(frozen=True)
class IdMatcher:
    """Maps trait and gene names to the `trait` and `gene_id` values being evaluated."""

    traits: pd.DataFrame  # TRAIT_ALIASES
    genes: pd.DataFrame  # `gene_id`, and optionally `symbol`
    gene_aliases: pd.Series | None

    @classmethod
    def from_tables(
        cls, records: pd.DataFrame, genes: pd.DataFrame, settings: IdMappingSettings
    ) -> IdMatcher:
        """Build a matcher for `genes` and the traits of `records`.

        `records` has `trait`, and optionally the aliases `study_id`, `trait_name` and `trait_ids`.
        `settings` names files of further aliases.
        """
        names = records.filter(["trait", "study_id", "trait_name", "trait_ids"]).drop_duplicates()
        names = names.set_index("trait", drop=False)
        traits = pd.concat(
            _normalise_names(names[column]) for column in names.columns
        ).reset_index()
        if settings.traits:
            id_table = read_trait_ids(settings.traits)
            matches = _match_traits(id_table["trait"], traits)
            user_aliases = matches.join(_normalise_names(id_table["ids"]), how="inner")
            if user_aliases.empty:
                raise InputError(
                    f"{settings.traits}: none of its {len(id_table):,} rows matches an evaluated "
                    f"trait, such as {format_examples(names['trait'])}."
                )
            traits = pd.concat([traits, user_aliases])
        gene_aliases = read_aliases(settings.gene_ids, genes) if settings.gene_ids else None
        return cls(TRAIT_ALIASES.validate(traits.drop_duplicates()), genes, gene_aliases)

    def match_genes(self, names: pd.Series) -> pd.Series:
        """Return the gene id for each of `names`, or null if there is none."""
        return to_gene_ids(names, self.genes, self.gene_aliases)

    def join_traits(self, records: pd.DataFrame, column: str) -> pd.DataFrame:
        """Replace `column` of `records` by `trait`, with one row for each trait that it matches.

        Rows keep their index, and unmatched rows are dropped.
        """
        traits = _match_traits(records[column], self.traits)
        return records.drop(columns=column).join(traits, how="inner")

    def format_trait_hint(self, unmatched_names: pd.Series) -> str:
        return (
            f"Its traits include {format_examples(unmatched_names)}; the evaluated traits include "
            f"{format_examples(self.traits['trait'])}. Pass --traits to map them."
        )

    def format_gene_hint(self, unmatched_names: pd.Series) -> str:
        return (
            f"Its genes include {format_examples(unmatched_names)}; the evaluated genes include "
            f"{format_examples(self.genes['gene_id'])}. Pass --gene-ids to map them."
        )

    def read_independent_traits(self, path: Path) -> set[str]:
        """Return the traits listed in the table `path`, except where `independent` is false."""
        columns = AliasedTable(path, {"name": "trait study_id study", "independent": "independent"})
        columns.require_fields("name")
        table = columns.read()
        if "independent" in table:
            flags = encode_categories(
                path, table["independent"], {"true": 1, "false": 0}, "true or false"
            )
            table = table[flags == 1]
        if not (traits := set(self.join_traits(table, "name")["trait"])):
            raise InputError(
                f"{path}: none of its {len(table):,} traits matches an evaluated trait. "
                f"{self.format_trait_hint(table['name'])}"
            )
        return traits


def format_examples(names: pd.Series) -> str:
    """Return the first three distinct `names`, truncated, for a message."""
    return ", ".join(name[:40] for name in names.dropna().unique()[:3])


def read_store_genes(store: Store) -> pd.DataFrame:
    """Return the GENES rows of all annotations that the studies of `store` use."""
    configs = (
        config for study in store.manifest.studies for config in study.stage_configs.values()
    )
    keys = dict.fromkeys(config["genes_key"] for config in configs if config.get("genes_key"))
    return store.results.read_frame(GENES, keys).drop_duplicates("gene_id", ignore_index=True)


def read_store_traits(store: Store) -> pd.DataFrame:
    """Return STUDY_TRAITS for each study of `store`. The `trait` is the study id."""
    studies = store.table("studies")[["study_id", "trait", "trait_ids"]]
    traits = studies.assign(trait_name=studies["trait"], trait=studies["study_id"])
    return STUDY_TRAITS.validate(traits)


def join_store_traits(records: pd.DataFrame, store: Store) -> pd.DataFrame:
    """Add the STUDY_TRAITS columns to `records`, which have `study_id` and `signal_id`.

    An imported credible set that names a trait keeps it, since one file can contain many traits.
    """
    records = records.merge(read_store_traits(store), "left", "study_id")
    set_traits = store.table("imported_sets").set_index("signal_id")["trait"].replace("", None)
    traits = set_traits.reindex(records["signal_id"]).set_axis(records.index)
    return records.assign(trait=traits.fillna(records["trait"]))


def _normalise_names(cells: pd.Series) -> pd.Series:
    """Split `cells` into names, such that EFO:0001645, efo_0001645 and its URL are equal."""
    names = cells.dropna().astype("str").str.split(_NAME_SEPARATOR, regex=True).explode()
    names = names.astype("str").str.strip().str.upper()
    names = names.str.replace(r"^HTTPS?://.*/|^MESH[:_]", "", regex=True)
    return names[names != ""].str.replace(r"[:\s]+", "_", regex=True).rename("name")


def _match_traits(cells: pd.Series, trait_aliases: pd.DataFrame) -> pd.DataFrame:
    """Return a `trait` column with one row per match, indexed like `cells`."""
    distinct = pd.Series(cells.dropna().unique(), dtype="str")
    names = _normalise_names(distinct.set_axis(distinct)).rename_axis("cell").reset_index()
    matches = names.merge(trait_aliases)[["cell", "trait"]].drop_duplicates().set_index("cell")
    return cells.astype("str").to_frame("cell").join(matches, "cell", how="inner")[["trait"]]
