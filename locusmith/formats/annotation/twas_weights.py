"""Read PredictDB and FUSION models, which predict expression from genotypes."""

import re
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile, read_columns
from locusmith.genome.builds import Build
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.read_errors import translate_read_errors

_COVARIANCE_SUFFIXES = [
    f"{infix}.txt{compression}"
    for infix in ("", ".cov", "_covariances")
    for compression in (".gz", "")
]
_VARIANT_ID = r"^(?P<chrom>[^_:]+)[_:](?P<pos>\d+)(?:.*_b(?P<build>3[78])$)?"
_BUILDS = {"37": Build.GRCH37.value, "38": Build.GRCH38.value}


def is_predictdb(path: Path) -> bool:
    """Return whether `path` has the suffix of a PredictDB database."""
    return path.suffix.lower() == ".db"


def list_weight_files(path: Path) -> list[Path]:
    """Return every file that `read_weights` reads for `path`."""
    if is_predictdb(path):
        return [path, _find_covariance_file(path)]
    if path.suffix.lower() == ".pos":
        return [path, *_read_fusion_index(path)["file"]]
    if path.suffix.lower() == ".rdat":
        return [path]
    raise InputError(f"{path}: --twas takes a PredictDB .db, or FUSION's .pos or .wgt.RDat.")


def read_weights(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the WEIGHT_MODELS rows (without `gene_id`) and the WEIGHTS rows, sorted by `model`."""
    models, weights = _read_predictdb(path) if is_predictdb(path) else _read_fusion(path)
    if weights.empty:
        raise InputError(f"{path}: the file contains no weights.")
    weights = weights.assign(
        chrom=decode_chromosomes(encode_chromosomes(weights["chrom"])),
        pos=pd.to_numeric(weights["pos"]).fillna(0).astype(np.int64),
        **{name: weights[name].str.upper() for name in ("effect_allele", "other_allele")},
    )
    return models.assign(model=np.arange(len(models)), source=path.name), weights


def _find_covariance_file(path: Path) -> Path:
    with translate_read_errors(path):
        path.stat()
    for suffix in _COVARIANCE_SUFFIXES:
        if (candidate := path.with_name(path.stem + suffix)).exists():
            return candidate
    raise InputError(f"{path}: its covariance file must be beside it, as {path.stem}.txt.gz.")


def _read_predictdb(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            weights = pd.read_sql("select * from weights where weight != 0", connection)
            symbols = dict(connection.execute("select gene, genename from extra").fetchall())
        weights = (
            weights.reindex(columns=["varID"])
            .astype("str")
            .join(weights[["gene", "rsid", "ref_allele", "eff_allele", "weight"]])
        )
    except (sqlite3.Error, pd.errors.DatabaseError, KeyError) as error:
        raise InputError(f"{path}: not a PredictDB database: {error}") from None
    weights = weights.sort_values(["gene", "varID", "rsid"]).drop_duplicates(
        ["gene", "varID", "rsid"]
    )
    weights["model"], trait_ids = pd.factorize(weights["gene"])
    site = weights["varID"].fillna(weights["rsid"]).str.extract(_VARIANT_ID)
    models = pd.DataFrame(
        {"molecular_trait_id": trait_ids, "symbol": trait_ids.map(symbols)}
    ).assign(
        tissue=re.sub("^(mashr|en)_", "", path.stem),
        build=_BUILDS.get(site["build"].max()),
        covariance=pd.Series(_read_covariances(_find_covariance_file(path), weights), dtype=object),
    )
    alleles = {"eff_allele": "effect_allele", "ref_allele": "other_allele"}
    return models, weights.rename(columns=alleles).join(site[["chrom", "pos"]])


def _read_covariances(path: Path, weights: pd.DataFrame) -> list[Floats]:
    """Return each model's flattened covariance matrix, with NaN for missing entries.

    The file may identify variants by varID or by rsid.
    """
    types = dict.fromkeys(["GENE", "RSID1", "RSID2"], pa.string()) | {"VALUE": pa.float64()}
    entries = read_columns(path, types)
    id_column = max(("varID", "rsid"), key=lambda name: weights[name].isin(entries["RSID1"]).sum())
    row_indices_by_id = pd.Series(
        np.arange(len(weights)), weights["gene"] + " " + weights[id_column]
    )
    row_indices_by_id = row_indices_by_id[~row_indices_by_id.index.duplicated()]
    first_indices, second_indices = (
        row_indices_by_id.reindex(entries["GENE"] + " " + entries[name]).to_numpy()
        for name in ("RSID1", "RSID2")
    )
    is_matched = np.isfinite(first_indices + second_indices)
    if len(weights) and not is_matched.any():
        raise InputError(f"{path}: none of its genes and variants match the database.")
    first_indices, second_indices = (
        first_indices[is_matched].astype(int),
        second_indices[is_matched].astype(int),
    )
    model_indices, index_in_model = (
        weights["model"].to_numpy(),
        weights.groupby("model").cumcount().to_numpy(),
    )
    sizes = np.bincount(model_indices)
    starts = np.cumsum(sizes**2) - sizes**2
    covariances = np.full(np.sum(sizes**2), np.nan)
    for i, j in (first_indices, second_indices), (second_indices, first_indices):
        covariances[
            starts[model_indices[i]]
            + index_in_model[i] * sizes[model_indices[i]]
            + index_in_model[j]
        ] = entries["VALUE"][is_matched]
    return np.split(covariances, starts[1:])


def _read_fusion_index(path: Path) -> pd.DataFrame:
    if path.suffix.lower() != ".pos":
        name = re.sub(r"(?i)(\.wgt)?\.rdat$", "", path.name)
        return pd.DataFrame({"file": [path], "name": name, "ID": name, "PANEL": "unknown"})
    table = TableFile(path, ["WGT", "ID"])
    columns = [
        "WGT",
        "ID",
        *(["PANEL"] if "panel" in map(normalise_column_name, table.names) else []),
    ]
    rows = table.read(dict.fromkeys(columns, pa.string())).dropna(subset="WGT")
    return rows.assign(
        file=[path.parent / name for name in rows["WGT"]],
        name=rows["WGT"].str.replace(r"(?i)^.*/|(\.wgt)?\.rdat$", "", regex=True),
        PANEL=rows.get("PANEL", path.stem),
    )


def _read_fusion(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    model_index = _read_fusion_index(path)
    model_weights = [_read_fusion_weights(file) for file in model_index["file"]]
    models = model_index[[len(frame) > 0 for frame in model_weights]].reset_index(drop=True)
    model_weights = [frame.assign(model=i) for i, frame in enumerate(filter(len, model_weights))]
    names = {"name": "molecular_trait_id", "ID": "symbol", "PANEL": "tissue"}
    weights = pd.concat(model_weights, ignore_index=True) if model_weights else pd.DataFrame()
    return models.rename(columns=names).assign(build=None, covariance=None), weights


def _read_fusion_weights(path: Path) -> pd.DataFrame:
    """Return the weights of the method with the lowest cross-validation p-value.

    They apply to standardised counts of A1.
    """
    import rdata

    try:
        with translate_read_errors(path), warnings.catch_warnings(action="ignore"):
            r_objects = rdata.read_rda(path)
        matrix, snps = r_objects["wgt.matrix"], r_objects["snps"]
        p = r_objects["cv.performance"].to_numpy()[1]
    except (KeyError, ValueError, NotImplementedError) as error:
        raise InputError(f"{path}: not a FUSION weight file ({error}).") from None
    weights_by_method = np.nan_to_num(matrix.to_numpy())
    method_index = np.where(weights_by_method.any(axis=0) & np.isfinite(p), p, np.inf).argmin()
    weight = weights_by_method[:, method_index]
    if (
        matrix.coords[matrix.dims[1]][method_index] == "top1"
    ):  # this column contains every variant's z
        weight = weight * (np.arange(len(weight)) == np.abs(weight).argmax())
    columns = ["chrom", "rsid", "cm", "pos", "effect_allele", "other_allele"]
    rows = snps.iloc[:, :6].set_axis(columns, axis=1).assign(weight=weight)
    text_types = dict.fromkeys(["chrom", "rsid", "effect_allele", "other_allele"], "str")
    return rows[weight != 0].astype(text_types)
