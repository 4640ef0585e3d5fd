"""TWAS weights fitted to the simulated eQTLs, as a PredictDB database with its covariances."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.settings.study import Kind
from locusmith.simulate.dataset import SimulatedDataset

_VARIANTS_PER_MODEL = 3
_MIN_EQTL_Z = 5.5
_RIDGE_PENALTY = 0.1


def write_weights(dataset: SimulatedDataset, tissue: str, output_directory: Path) -> Path | None:
    """Fit a ridge model on the top variants of each gene with an eQTL in `tissue`, and write them.

    Returns the database's path in `output_directory`, or None if no gene has an eQTL.
    """
    weights, covariances = [], []
    for qtls in dataset.simulate_qtls(Kind.EQTL, tissue):
        top_abs_z = (qtls["beta"] / qtls["se"]).abs().nlargest(_VARIANTS_PER_MODEL)
        if top_abs_z.max() < _MIN_EQTL_Z:
            continue
        top = qtls.loc[top_abs_z.index]
        r = dataset.compute_correlations(top["segment"].iloc[0], top.index.to_numpy())
        sd = np.sqrt(2 * top["eaf"] * (1 - top["eaf"])).to_numpy()
        fitted = np.linalg.solve(r + _RIDGE_PENALTY * np.eye(len(r)), top["beta"] * sd) / sd
        weights.append(top.assign(weight=fitted))
        left, right = np.triu_indices(len(r))
        rsids, values = top["rsid"].to_numpy(), (r * sd * sd[:, None])[left, right]
        entries = {"GENE": top["gene_id"].iloc[0], "RSID1": rsids[left], "RSID2": rsids[right]}
        covariances.append(pd.DataFrame(entries | {"VALUE": values}))
    if not weights:
        return None
    names = {"gene_id": "gene", "other_allele": "ref_allele", "effect_allele": "eff_allele"}
    rows = pd.concat(weights).rename(columns=names)
    rows["varID"] = rows.apply(
        "chr{0.chrom}_{0.pos}_{0.ref_allele}_{0.eff_allele}_b38".format, axis=1
    )
    genes = dataset.genes.rename(columns={"gene_id": "gene", "symbol": "genename"})
    path = output_directory / f"{tissue}.db"
    with closing(sqlite3.connect(path)) as db:
        rows[[*names.values(), "rsid", "varID", "weight"]].to_sql("weights", db, index=False)
        modelled = genes[genes["gene"].isin(rows["gene"])]
        modelled[["gene", "genename"]].to_sql("extra", db, index=False)
    pd.concat(covariances).to_csv(path.with_suffix(".cov.txt"), sep=" ", index=False)
    return path
