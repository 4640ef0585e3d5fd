"""Read links from regulatory elements to genes, in publishers' layouts or as BED or BEDPE."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes

_ELEMENT_COLUMNS = ["chrom", "start", "end"]
_TARGET_COLUMNS = [f"target_{name}" for name in _ELEMENT_COLUMNS]
_TYPES = dict.fromkeys(["start", "end", "target_start", "target_end"], pa.int64()) | {
    "score": pa.float64()
}
_UNKNOWN_LAYOUT_MESSAGE = (
    "not links of ABC, ENCODE-rE2G, FANTOM5, DHS or promoter-capture Hi-C, nor BED (chrom, start, "
    "end, gene, score, tissue) or BEDPE."
)
_MIN_CHICAGO_SCORE = 5  # Javierre et al. 2016; their matrix also contains lower scores


@dataclass(frozen=True)
class _LinkLayout:
    source: str
    # Space-separated column aliases, by field name.
    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)


_BED = {"chrom": "chr chrom chromosome", "start": "start chromStart", "end": "end chromEnd"}
_ENGREITZ = _BED | {"gene": "TargetGene"}
_ENGREITZ_OPTIONAL = {
    "ensembl": "TargetGeneEnsembl_ID",
    "tissue": "CellType",
    "target_start": "TargetGeneTSS",
}
_GENERIC_OPTIONAL = {"score": "score", "tissue": "tissue CellType biosample"}
_LAYOUTS = (
    _LinkLayout("re2g", _ENGREITZ | {"score": "ENCODE-rE2G.Score"}, _ENGREITZ_OPTIONAL),
    _LinkLayout(
        "re2g", _ENGREITZ | {"score": "Score", "abc": "ABC.Score.Feature"}, _ENGREITZ_OPTIONAL
    ),
    _LinkLayout("abc", _ENGREITZ | {"score": "ABC.Score"}, _ENGREITZ_OPTIONAL),
    _LinkLayout(
        "fantom5",
        {
            name: f"{column}Element"
            for name, column in zip(_ELEMENT_COLUMNS, ["chr", "start", "end"], strict=True)
        }
        | {"gene": "GeneSymbol", "score": "Andersson2014.score"},
    ),
    _LinkLayout(
        "hic_jung",
        {"gene": "Promoter", "element": "Interacting_fragment", "tissue": "Tissue_type"},
    ),
    _LinkLayout("hic_javierre", _BED | {"name": "name", "tissue": "bio_feature"}),
    _LinkLayout(
        "hic_javierre",
        {"chrom": "oeChr", "start": "oeStart", "end": "oeEnd", "dist": "dist"}
        | {"target_chrom": "baitChr", "target_start": "baitStart", "target_end": "baitEnd"},
    ),
    _LinkLayout(
        "other_links", _BED | {"gene": "gene gene_id symbol TargetGene"}, _GENERIC_OPTIONAL
    ),
    _LinkLayout(
        "other_links",
        {"chrom": "chrom1 chr1", "start": "start1 x1", "end": "end1 x2"}
        | {"target_chrom": "chrom2 chr2", "target_start": "start2 y1", "target_end": "end2 y2"},
        _GENERIC_OPTIONAL,
    ),
)


def read_links(path: Path) -> pd.DataFrame:
    """Return chrom, start and end (1-based, inclusive), source, tissue and score of each link.

    The target is `gene`, optionally with `ensembl` and the promoter position `target_start`.
    Without `gene`, a link is a contact with the region `target_chrom`, `target_start`,
    `target_end`.
    """
    links = _read_layout(path)
    if "element" in links:
        links[_ELEMENT_COLUMNS] = _parse_regions(path, links["element"])
    if "score" not in links or links["score"].isna().all():
        links["score"] = 1.0
    tissue = links.get("tissue", pd.Series(index=links.index, dtype="str"))
    links["tissue"] = tissue.fillna(path.name.partition(".")[0])
    if not ((links["start"] >= 0) & (links["start"] <= links["end"])).all():
        raise InputError(f"{path}: a link has a missing start or end, or ends before it starts.")
    if np.isinf(links["score"]).any():
        raise InputError(f"{path}: a link has an infinite score.")
    for name in {"chrom", "target_chrom"} & set(links):
        links[name] = decode_chromosomes(encode_chromosomes(links[name]))
    for name in {"start", "target_start"} & set(links):
        links[name] += 1
    # A non-positive correlation is not evidence of a link.
    return links[links["score"] > 0].dropna(subset="chrom").reset_index(drop=True)


def _read_layout(path: Path) -> pd.DataFrame:
    aliases = " ".join(names for layout in _LAYOUTS for names in layout.required.values())
    table = TableFile(path, set(aliases.split()))
    header = {normalise_column_name(name) for name in table.names}
    for layout in _LAYOUTS:
        columns = {
            field_name: next(
                (name for name in column.split() if normalise_column_name(name) in header), ""
            )
            for field_name, column in (layout.required | layout.optional).items()
        }
        if all(columns[name] for name in layout.required):
            break
    else:
        if not table.dialect.separator:  # Parquet always names its columns
            raise InputError(f"{path}: {_UNKNOWN_LAYOUT_MESSAGE}")
        return _read_headerless(path)
    columns = {field_name: column for field_name, column in columns.items() if column}
    types = {column: _TYPES.get(field_name, pa.string()) for field_name, column in columns.items()}
    cell_type_columns = []
    if "dist" in columns:  # the peak matrix has a score column for each cell type
        cell_type_columns = table.names[
            [*map(normalise_column_name, table.names)].index("dist") + 1 :
        ]
        cell_type_columns = [
            name
            for name in cell_type_columns
            if not normalise_column_name(name).startswith("cluster")
        ]
    links = table.read(types | dict.fromkeys(cell_type_columns, pa.float64()))
    links = links.rename(columns={column: field_name for field_name, column in columns.items()})
    if cell_type_columns:
        links = links.melt(list(columns), cell_type_columns, "tissue", "score").query(
            f"score >= {_MIN_CHICAGO_SCORE}"
        )
    if "name" in links:
        links = _parse_contact_names(path, links)
    return links.assign(source=layout.source)


def _read_headerless(path: Path) -> pd.DataFrame:
    """Read a file without a header, inferring its layout from the first row."""
    placeholder_names = [str(index) for index in range(8)]
    table = TableFile(path, names=placeholder_names)
    first_row = (
        next(table.iter_batches(dict.fromkeys(table.names, pa.string()))).slice(0, 1).to_pylist()
    )
    fields = [value or "" for row in first_row for value in row.values()]
    if len(fields) < 4 or not (fields[1].isdecimal() and fields[2].isdecimal()):
        raise InputError(f"{path}: {_UNKNOWN_LAYOUT_MESSAGE}")
    is_integer = [text.isdecimal() for text in fields]
    if ";R:" in fields[3]:
        source, names = "fantom5", [*_ELEMENT_COLUMNS, "name"]
    elif ":" in fields[3] and "," in fields[3]:
        source, names = "hic_javierre", [*_ELEMENT_COLUMNS, "name"]
    elif is_integer[3:7] == [False, False, True, True] and fields[4] == fields[0]:
        source, names = "dhs", [*_TARGET_COLUMNS, "gene", *_ELEMENT_COLUMNS, "score"]
    elif is_integer[4:6] == [True, True]:
        source, names = "other_links", [*_ELEMENT_COLUMNS, *_TARGET_COLUMNS, "name", "score"]
    else:
        # BED's sixth field is the strand.
        has_tissue = len(fields) > 5 and fields[5] not in ("+", "-", "")
        source, names = (
            "other_links",
            [*_ELEMENT_COLUMNS, "gene", "score", *["tissue"] * has_tissue],
        )
    table = TableFile(path, names=names)
    links = table.read({name: _TYPES.get(name, pa.string()) for name in table.names})
    if source == "hic_javierre":
        links = _parse_contact_names(path, links)
    if source == "fantom5":  # chr1:858256-858648;NM_152486;SAMD11;R:0.404;FDR:0
        parts = links["name"].str.extract(r"^([^;]+);.*?([^;]*);R:(-?\d+\.?\d*)")
        links = links.assign(element=parts[0], gene=parts[1], score=parts[2].astype(float))
    return links.assign(source=source)


def _parse_contact_names(path: Path, links: pd.DataFrame) -> pd.DataFrame:
    """Parse the target and score from names such as chr13:10-20,17.8 (Ensembl's Javierre files)."""
    links[_TARGET_COLUMNS] = _parse_regions(path, links["name"])
    return links.assign(score=links["name"].str.extract(r",(\d+\.?\d*)$")[0].astype(float))


def _parse_regions(path: Path, text: pd.Series) -> pd.DataFrame:
    parts = text.str.extract(r"^(\w+)[:.](\d+)[-.](\d+)")
    if (is_invalid := parts[0].isna()).any():
        raise InputError(f"{path}: {text[is_invalid].iloc[0]!r} is not a region like chr1:100-200.")
    return parts.astype({1: int, 2: int})
