"""The gene that each method nominates for a signal, by the criteria of Weeks et al. 2023."""

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats
from locusmith.steps.l2g.evidence import EvidenceResult

# Thresholds from Weeks et al. 2023.
_MAX_GENE_DISTANCE_BP = 500_000
MIN_POSTERIOR = 0.1
_MIN_CLPP = 0.1
# A method nominates a gene if any of its link sources does.
_LINK_SOURCES_BY_METHOD = {
    "abc_max": ["abc"],
    "enhancer_promoter": ["fantom5", "dhs"],
    "hic": ["hic_jung", "hic_javierre"],
}


def nominate_genes(result: EvidenceResult, biosamples: pd.DataFrame) -> pd.DataFrame:
    """Return `nominated_by` and `high_confidence` for each candidate pair of `result`.

    A gene is high-confidence if both PoPS and a locus-based method nominate it. `biosamples`
    (BIOSAMPLES rows) selects the tissues whose ABC links are eligible.
    """
    evidence, candidates, twas = result.evidence, result.candidates, result.twas
    in_locus = evidence["dist_body"] <= _MAX_GENE_DISTANCE_BP

    def select_best(values: pd.Series | Floats) -> Bools:
        """Return a mask of each signal's maximum within the locus, including ties."""
        eligible = pd.Series(values).where(in_locus)
        return (eligible == eligible.groupby(candidates.signal_indices).transform("max")).to_numpy()

    def select_best_above(column: str, threshold: float) -> Bools:
        return select_best(evidence[column].where(evidence[column] > threshold))

    masks = {
        "distance": select_best(-evidence["dist_body"]),
        "coding": select_best_above("coding_pip", MIN_POSTERIOR),
        "clpp": select_best_above("eqtl_clpp", _MIN_CLPP),
        "twas": select_best(twas["neg_log10_p"].where(twas["significant"].eq(other=True))),
    }
    links = _select_eligible_links(result, biosamples)
    for method, sources in _LINK_SOURCES_BY_METHOD.items():
        maxima = (links[links["source"] == name].groupby("pair")["score"].max() for name in sources)
        masks[method] = np.any(
            [select_best(candidates.build_column(scores, np.nan)) for scores in maxima], axis=0
        )
    has_locus_method = np.any(list(masks.values()), axis=0)
    masks["pops"] = select_best(evidence["pops"])
    # Build each combination's label once and index by bitmask, which is faster than a join per row.
    bitmasks = sum(mask.astype(int) << bit for bit, mask in enumerate(masks.values()))
    labels = [
        ";".join(method for bit, method in enumerate(masks) if bitmask >> bit & 1) or None
        for bitmask in range(2 ** len(masks))
    ]
    return pd.DataFrame(
        {
            "nominated_by": pd.Series(labels, dtype="str").array[bitmasks],
            "high_confidence": masks["pops"] & has_locus_method,
        }
    )


def _select_eligible_links(result: EvidenceResult, biosamples: pd.DataFrame) -> pd.DataFrame:
    """Return links above MIN_POSTERIOR. ABC also needs a non-coding set and a used biosample."""
    links = result.links[result.links["posterior"] > MIN_POSTERIOR]
    links = links.join(result.candidates.signals[["study_id", "trait"]], "signal")
    keys = ["study_id", "trait", "tissue"]
    used_biosamples = pd.MultiIndex.from_frame(biosamples.loc[biosamples["used"], keys])
    in_used_biosample = pd.MultiIndex.from_frame(links[keys]).isin(used_biosamples)
    coding_signals = result.candidates.signal_indices[result.evidence["coding_pip"] > 0]
    is_noncoding = ~links["signal"].isin(coding_signals)
    return links[(is_noncoding & in_used_biosample) | (links["source"] != "abc")]
