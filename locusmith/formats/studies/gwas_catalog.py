"""Read the GWAS Catalog's association and ancestry downloads, which contain many studies."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile

_ANCESTRIES = {
    "european": "EUR",
    "east asian": "EAS",
    "south east asian": "EAS",
    "south asian": "SAS",
    "african american or afro-caribbean": "AFR",
    "african unspecified": "AFR",
    "sub-saharan african": "AFR",
    "hispanic or latin american": "AMR",
}
_TEXT_COLUMNS = {
    "chrom": "CHR_ID",
    "pos": "CHR_POS",
    "hit": "STRONGEST SNP-RISK ALLELE",
    "eaf": "RISK ALLELE FREQUENCY",
    "interval": "95% CI (TEXT)",
    "trait": "DISEASE/TRAIT",
    "pubmed": "PUBMEDID",
    "accession": "STUDY ACCESSION",
    "trait_uris": "MAPPED_TRAIT_URI",
}
_NUMERIC_COLUMNS = {"neg_log10_p": "PVALUE_MLOG", "effect": "OR or BETA"}


@dataclass(frozen=True)
class Associations:
    """The top hits of all studies in an association download."""

    hits: pa.Table  # with the fields of a summary statistics batch
    row_indices: dict[str, Ints]  # into `hits`, by study accession
    study_settings: dict[str, dict[str, Any]]  # by study accession

    def __getitem__(self, accession: str) -> dict[str, pa.Array]:
        hits = self.hits.take(self.row_indices[accession])
        return {name: hits[name].combine_chunks() for name in hits.column_names}


def read_associations(table: TableFile) -> Associations:
    """Return the associations in `table`, cached so that its studies are parsed only once."""
    file_stat = table.path.stat()
    return _read_associations(table.path.resolve(), file_stat.st_size, file_stat.st_ctime_ns)


@lru_cache(1)
def _read_associations(path: Path, *_file_version: int) -> Associations:
    table = TableFile(path, _TEXT_COLUMNS.values())
    header = set(map(normalise_column_name, table.names))
    text_columns = {
        field: name
        for field, name in _TEXT_COLUMNS.items()
        if normalise_column_name(name) in header
    }
    types = dict.fromkeys(text_columns.values(), pa.string()) | dict.fromkeys(
        _NUMERIC_COLUMNS.values(), pa.float64()
    )
    rows = table.read(types).set_axis([*text_columns, *_NUMERIC_COLUMNS], axis=1)
    if rows.empty:
        raise InputError(f"{path}, line {len(table.preamble) + 1}: no rows follow its header.")
    rows = rows.reindex(columns=[*_TEXT_COLUMNS, *_NUMERIC_COLUMNS]).astype(
        dict.fromkeys(_TEXT_COLUMNS, "str")
    )
    # Haplotypes and interactions name several variants, and so match nothing here.
    hit = rows["hit"].str.extract(r"^(?:(rs\d+)|[^\s;]+?)\s*(?:-\s*(?:([ACGT]+)|\?))?$")
    digits = rows["pos"].str.replace("[,. \xa0\u202f](\\d{3})", r"\1", regex=True)
    pos = pd.to_numeric(digits, errors="coerce").astype(float)
    # The Catalog reports a beta's magnitude, with its direction as text; other effects are ORs.
    sign = rows["interval"].str.extract("(?i)(increase|decrease)")[0].str.lower()
    is_odds_ratio = sign.isna() & rows["interval"].str.fullmatch(r"(\[.*\]|NR)\s*").fillna(
        value=False
    )
    is_odds_ratio |= rows["interval"].isna()
    # An unlabelled 0.03 may be a beta, and reading it as an OR would invert its sign.
    is_odds_ratio &= (rows["effect"] >= 1) | rows["interval"].str.contains(r"\d")
    hits = {
        "chrom": pa.array(rows["chrom"].where(pos.notna()), pa.string()),
        "pos": pos,
        "rsid": pa.array(hit[0], pa.string()),
        "effect_allele": pa.array(hit[1], pa.string()),
        "other_allele": pa.nulls(len(rows), pa.string()),
        "beta": rows["effect"] * sign.map({"increase": 1.0, "decrease": -1.0}),
        "odds_ratio": rows["effect"].where(is_odds_ratio),
        "neg_log10_p": rows["neg_log10_p"],
        "eaf": pd.to_numeric(rows["eaf"].str.replace(",", "."), errors="coerce").astype(float),
    }
    # The older download has no accession; there a study is a paper's trait.
    accessions = rows["accession"].fillna(rows["pubmed"] + " " + rows["trait"]).fillna(path.stem)
    row_indices = {
        str(accession): np.asarray(indices)
        for accession, indices in rows.groupby(accessions).indices.items()
    }
    first_rows = rows.iloc[[indices[0] for indices in row_indices.values()]].fillna("")
    study_settings = {
        accession: _build_trait_settings(trait, trait_uris)
        for accession, trait, trait_uris in zip(
            row_indices, first_rows["trait"], first_rows["trait_uris"], strict=True
        )
    }
    return Associations(pa.table(hits), row_indices, study_settings)


def _build_trait_settings(trait: str, trait_uris: str) -> dict[str, Any]:
    uris = trait_uris.replace(",", " ").split()
    return {"trait": trait or None, "trait_ids": tuple(uri.split("/")[-1] for uri in uris)}


def read_ancestries(path: Path) -> dict[str, dict[str, Any]]:
    """Return the settings `n` and `ancestry` of each study's discovery stage, by accession."""
    types = dict.fromkeys(["STUDY ACCESSION", "STAGE", "BROAD ANCESTRAL CATEGORY"], pa.string())
    types["NUMBER OF INDIVIDUALS"] = pa.int64()
    rows = TableFile(path, types, short_rows=True).read(types).dropna()
    groups: dict[str, list[tuple[str, float]]] = {}
    for accession, stage, categories, count in zip(*(rows[name] for name in types), strict=True):
        if stage.lower() == "initial":
            groups.setdefault(accession, []).append((categories, count))
    return {
        accession: {
            "n": int(sum(n for _, n in study_groups)) or None,
            "ancestry": format_ancestry(study_groups),
        }
        for accession, study_groups in groups.items()
    }


def format_ancestry(groups: Iterable[tuple[str, float]]) -> str | None:
    """Return "EUR" or "EUR=0.8,EAS=0.2" for `groups` of (comma-separated categories, size).

    A group with several categories is split evenly. Categories without a panel population are
    ignored.
    """
    sizes: Counter[str] = Counter()
    for text, count in groups:
        categories = [part.strip().lower() for part in text.split(",")]
        for category in filter(_ANCESTRIES.__contains__, categories):
            sizes[_ANCESTRIES[category]] += round(count / len(categories))
    sizes = +sizes
    if len(sizes) < 2:
        return next(iter(sizes), None)
    return ",".join(f"{name}={size / sizes.total():.3g}" for name, size in sizes.most_common())
