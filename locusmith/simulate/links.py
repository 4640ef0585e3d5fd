"""Simulated enhancer-gene links, in the file layouts of their publishers."""

import numpy as np
import pandas as pd

from locusmith.reference.coordinates import get_tss
from locusmith.simulate.dataset import SimulatedDataset

_ENHANCER_HALF_WIDTH_BP = 250


def simulate_link_tables(dataset: SimulatedDataset) -> dict[str, pd.DataFrame]:
    """Return tables by file name: ABC in a relevant and an irrelevant cell type, Hi-C, FANTOM5."""
    fraction_by_cell = {"simulated_cell": 0.6, "simulated_other_cell": 0.0}
    abc = pd.concat(
        _simulate_links(dataset, cell, causal_fraction)
        for cell, causal_fraction in fraction_by_cell.items()
    )
    hic, fantom5 = (
        _simulate_links(dataset, "simulated_organ", 0.3),
        _simulate_links(dataset, "fantom5", 0.2),
    )
    fragments = "chr" + hic["chrom"] + "." + hic["start"].astype("str")
    return {
        "enhancers.tsv": pd.DataFrame(
            {
                "chr": abc["chrom"],
                "start": abc["start"],
                "end": abc["end"],
                "TargetGene": abc["symbol"],
                "TargetGeneTSS": abc["tss"],
                "ABC.Score": abc["score"],
                "CellType": abc["tissue"],
            }
        ),
        "contacts.tsv": pd.DataFrame(
            {
                "Promoter": hic["symbol"],
                "Interacting_fragment": fragments + "." + hic["end"].astype("str"),
                "Tissue_type": hic["tissue"],
            }
        ),
        "correlations.tsv": pd.DataFrame(
            {
                "chrElement": fantom5["chrom"],
                "startElement": fantom5["start"],
                "endElement": fantom5["end"],
                "GeneSymbol": fantom5["symbol"],
                "Andersson2014.score": fantom5["score"] * 3,
            }
        ),
    }


def _simulate_links(dataset: SimulatedDataset, tissue: str, causal_fraction: float) -> pd.DataFrame:
    """Return a link per gene, and links over a `causal_fraction` of non-coding causal variants.

    A third of the latter also link to the next gene, with a lower score.
    """
    rng = dataset.make_rng(f"links {tissue}")
    regulatory = dataset.truth[~dataset.truth["is_missense"]]
    causal = regulatory.sample(int(np.ceil(causal_fraction * len(regulatory))), random_state=rng)
    decoys = causal.assign(gene=causal["gene"] + 1).iloc[::3]
    decoys = decoys[decoys["gene"].map(dataset.genes["segment"]) == decoys["segment"]]
    background = dataset.genes.assign(gene=dataset.genes.index)
    sites = pd.concat(
        [
            background.assign(max_score=0.25),
            causal.assign(max_score=0.25),
            decoys.assign(max_score=0.05),
        ]
    )
    positions = dataset.get_positions(sites)
    genes = dataset.genes.loc[sites["gene"]].reset_index(drop=True)
    return genes.assign(
        tss=get_tss(genes),
        start=np.maximum(positions - _ENHANCER_HALF_WIDTH_BP, 0),
        end=positions + _ENHANCER_HALF_WIDTH_BP,
        score=rng.uniform(0.02, sites["max_score"]).round(4),
        tissue=tissue,
    )
