"""Simulated exons, and the consequences that VEP would report for them."""

import numpy as np
import pandas as pd

from locusmith.genome.variants import format_variant_ids
from locusmith.simulate.dataset import UTR_LENGTH_BP, SimulatedDataset
from locusmith.steps.consequences import annotate_consequences

_EXONS_PER_GENE = 6
_EXON_HALF_WIDTH_BP = 75


def simulate_exons(dataset: SimulatedDataset) -> pd.DataFrame:
    """Return exon and CDS rows: evenly spaced per gene, plus one per causal missense variant."""
    genes, missense = dataset.genes, dataset.truth[dataset.truth["is_missense"]]
    regular_midpoints = (
        np.linspace(genes["start"], genes["end"], _EXONS_PER_GENE).astype(int).ravel()
    )
    midpoints = pd.concat(
        [
            pd.Series(regular_midpoints, np.tile(genes.index, _EXONS_PER_GENE)),
            pd.Series(dataset.get_positions(missense), missense["gene"].to_numpy(int)),
        ]
    )
    parts = genes.loc[midpoints.index].assign(
        start=lambda frame: np.maximum(midpoints.to_numpy() - _EXON_HALF_WIDTH_BP, frame["start"]),
        end=lambda frame: np.minimum(midpoints.to_numpy() + _EXON_HALF_WIDTH_BP, frame["end"]),
    )
    parts = parts.rename_axis("gene").reset_index().sort_values(["gene", "start"])
    starts_exon = ~(parts["start"] <= parts.groupby("gene")["end"].shift() + _EXON_HALF_WIDTH_BP)
    exons = parts.assign(end=parts.groupby(starts_exon.cumsum())["end"].transform("max"))[
        starts_exon
    ]
    cds = exons.assign(
        start=np.maximum(exons["start"], exons["gene"].map(genes["start"]) + UTR_LENGTH_BP),
        end=np.minimum(exons["end"], exons["gene"].map(genes["end"]) - UTR_LENGTH_BP),
    ).query("start <= end")
    rows = [exons.assign(feature="exon", frame="."), cds.assign(feature="CDS", frame="0")]
    return pd.concat(rows, ignore_index=True)


def simulate_vep_table(dataset: SimulatedDataset, exons: pd.DataFrame) -> pd.DataFrame:
    """Return VEP --tab output for segments with a locus. Non-causal coding effects are random."""
    rng = dataset.make_rng("vep")
    segments = np.unique(dataset.truth["segment"])
    by_segment = pd.concat(map(dataset.get_variants, segments), keys=segments)
    causal = dataset.truth.loc[dataset.truth["is_missense"], ["segment", "row"]]
    is_causal = by_segment.index.isin(pd.MultiIndex.from_frame(causal))
    variants = by_segment.assign(is_causal=is_causal).reset_index(drop=True)
    annotations = annotate_consequences(variants, dataset.genes, exons.assign(frame=0))
    annotated_variants = variants.iloc[annotations["variant"]].reset_index(drop=True)
    coding = annotations["consequence"] == "coding_sequence_variant"
    is_deleterious = annotated_variants["is_causal"] & (
        coding | (annotations["consequence"] == "splice_region_variant")
    )
    missense = is_deleterious | (coding & (rng.random(len(annotations)) < 0.5))
    terms = annotations["consequence"].mask(coding, "synonymous_variant")
    polyphen = np.where(
        is_deleterious, rng.beta(8, 1, len(annotations)), rng.beta(1, 4, len(annotations))
    )
    return pd.DataFrame(
        {
            "#Uploaded_variation": format_variant_ids(annotated_variants),
            "Location": annotated_variants["chrom"] + ":" + annotated_variants["pos"].astype("str"),
            "Allele": annotated_variants["effect_allele"],
            "Gene": annotations["gene_id"],
            "Consequence": terms.mask(missense, "missense_variant"),
            "PolyPhen": pd.Series(polyphen.round(3)).astype("str").where(missense, "-"),
        }
    )
