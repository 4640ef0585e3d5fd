"""The ancestries of a panel, whose genotypes must not be pooled: from its labels or genotypes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.genome.genotypes import Calls, compute_allele_frequencies, pack_dosages
from locusmith.ingest.panel.files import group_samples_by_population
from locusmith.methods.ancestry.structure import (
    MIN_ANCESTRY_SIZE,
    cluster_samples,
    merge_similar_groups,
)
from locusmith.store.tables.reference import ANCESTRIES, ANCESTRY_FREQUENCIES

# Never merged: the Fst of two of these can be small, especially in a single region.
_SUPERPOPULATIONS = {"AFR", "AMR", "EAS", "EUR", "SAS"}
# The thresholds below are heuristic.
_MARKER_COUNT, _MIN_MARKER_COUNT, _MIN_MARKER_MAF = 2000, 50, 0.05
# Over fewer megabases, principal components separate haplotypes rather than ancestries.
_MIN_CLUSTERING_MB = 20


def select_markers(variants: pd.DataFrame) -> pd.DataFrame:
    """Return evenly spaced common autosomal `variants`, for `find_ancestries`."""
    is_common = variants["eaf"].between(_MIN_MARKER_MAF, 1 - _MIN_MARKER_MAF)
    indices = np.flatnonzero(is_common & (variants["chrom"] != "X"))
    return variants.iloc[indices[:: max(len(indices) // _MARKER_COUNT, 1)]]


def find_ancestries(
    path: Path, samples: pd.DataFrame, markers: pd.DataFrame, dosages: Ints
) -> pd.DataFrame:
    """Return the ANCESTRIES of the panel at `path`; there are no rows if it is one population.

    `dosages` are those of `samples` at `markers`. The coarsest population labels define the
    ancestries, and samples without one are clustered. Raise InputError if they are structured but
    `markers` span too little of the genome to cluster them.
    """
    labels = samples.drop(columns=["sample_id", "male"]).dropna(axis=1, how="all")
    coarsest = (
        labels[labels.nunique().idxmin()] if labels.size else pd.Series(np.nan, samples.index)
    )
    groups = {
        str(name): np.asarray(rows) for name, rows in coarsest.groupby(coarsest).indices.items()
    }
    has_markers = len(markers) >= _MIN_MARKER_COUNT
    if len(unlabelled := np.flatnonzero(coarsest.isna())):
        clusters = cluster_samples(dosages, unlabelled) if has_markers else [unlabelled]
        megabases = markers[["chrom"]].assign(mb=markers["pos"] // 10**6).drop_duplicates()
        if len(clusters) > 1 and len(megabases) < _MIN_CLUSTERING_MB:
            raise InputError(
                f"{path}: its samples have too few heterozygous calls to be one population, and "
                "pooling ancestries would create false LD. Pass --panel-samples with each sample's "
                "population, or --keep with the samples of one ancestry."
            )
        clusters.sort(key=lambda cluster: cluster[0])
        groups |= {f"CLUSTER{number}": rows for number, rows in enumerate(clusters, 1)}
    names, members = list(groups), list(groups.values())
    can_merge = has_markers and not _SUPERPOPULATIONS.issuperset(names)
    parts = (
        merge_similar_groups(dosages, members) if can_merge else [[i] for i in range(len(names))]
    )
    if len(parts) == 1:
        return ANCESTRIES.build_frame([])
    populations, rows = group_samples_by_population(samples), []
    for part in parts:
        columns = np.sort(np.concatenate([members[index] for index in part]))
        if len(columns) >= MIN_ANCESTRY_SIZE:
            rows.append(
                {
                    "ancestry": "+".join(names[index] for index in part),
                    "columns": columns,
                    "populations": [
                        name
                        for name, indices in populations.items()
                        if np.isin(indices, columns).mean() > 0.5
                    ],
                }
            )
    return ANCESTRIES.build_frame(rows)


def describe_ancestries(ancestries: pd.DataFrame) -> str:
    """Return the part of a panel's description that lists `ancestries`, if there are any."""
    sizes = ", ".join(f"{row.ancestry} {len(row.columns):,}" for row in ancestries.itertuples())  # type: ignore[arg-type]
    return f"; LD is mixed for each study from {sizes}" if sizes else ""


def build_frequency_table(
    ancestries: pd.DataFrame, sample_count: int, chunks: Iterable[tuple[str, Calls]]
) -> pd.DataFrame:
    """Return ANCESTRY_FREQUENCIES from `chunks`, each chromosome's calls in panel order."""
    if ancestries.empty:
        return ANCESTRY_FREQUENCIES.build_frame([])
    # The other samples' bits are cleared, so that they count as padding.
    masks = [
        (
            pack_dosages(np.where(np.isin(np.arange(sample_count), columns), 0, 2)[None]),
            len(columns),
        )
        for columns in ancestries["columns"]
    ]
    rows = []
    for chrom, calls in chunks:
        frequencies = [compute_allele_frequencies(calls & mask, size) for mask, size in masks]
        rows.append({"chrom": chrom, "eaf": np.stack(frequencies, 1, dtype=np.float32).ravel()})
    return pd.DataFrame(rows)
