"""Detection of an input's genome build. Positions take precedence over headers."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.errors import InputError
from locusmith.genome.builds import Build, infer_build_from_lengths
from locusmith.reference.coordinates import to_genome_coordinates

# A common SNP every 200 kb, wherever the builds differ; see scripts/landmarks.py.
LANDMARKS = Path(__file__).with_name("landmarks.tsv.gz")

# The midpoints of well-known genes, in kb, on GRCh37 and GRCh38.
# fmt: off
_GENE_MIDPOINTS_KB = {
    "PCSK9": (55517, 55052), "IL23R": (67665, 67199), "SORT1": (109896, 109353),
    "APOB": (21245, 21022), "CTLA4": (204728, 203863), "ADCY5": (123084, 123365),
    "SNCA": (90690, 89769), "HMGCR": (74645, 75350), "LPA": (161018, 160597),
    "TNFAIP3": (138196, 137875), "ZC3HC1": (129674, 130034), "LPL": (19791, 19934),
    "TRIB1": (126446, 125434), "ABCA1": (107616, 104854), "TCF7L2": (114818, 113058),
    "PTEN": (89677, 87917), "MTNR1B": (92710, 92977), "APOA5": (116661, 116790),
    "SH2B3": (111866, 111428), "LRRK2": (40676, 40283), "BRCA2": (32931, 32357),
    "COL4A2": (111061, 110409), "SERPINA1": (94850, 94383), "PSEN1": (73646, 73180),
    "LIPC": (58782, 58490), "SMAD3": (67421, 67129), "BRCA1": (41259, 43107),
    "ACE": (61565, 63487), "SMAD7": (46461, 48935), "LDLR": (11222, 11111),
    "APOE": (45410, 44907), "HNF4A": (43022, 44394), "GDF5": (34031, 35444),
    "APP": (27398, 26025), "AIRE": (45712, 44292), "PNPLA3": (44340, 43944),
    "CHEK2": (29111, 28715), "AR": (66857, 67637), "G6PD": (153760, 154532),
}
# fmt: on
_BUILD_NAME_PATTERNS = {
    Build.GRCH37: re.compile(r"GRCh37|hg19|hs37|g1k_v37|\bb37\b", re.IGNORECASE),
    Build.GRCH38: re.compile(r"GRCh38|hg38|hs38|assembly38|\bb38\b", re.IGNORECASE),
}
# All cut-offs are heuristics.
_COVERAGE_WINDOW_BP = 50_000  # a landmark this near to a variant is in the covered region
_MAX_CHECKED_VARIANTS = 250_000  # spans dozens of landmarks in the densest panel
_MIN_POSITION_MATCH_COUNT = 3
_MIN_DISPLACED_COUNT = 5
_MIN_DISPLACED_FRACTION = 0.9
_MIN_VOTE_FRACTION = 0.8
_MAX_BUILD_SHIFT_BP = 10_000_000  # between any two builds


def detect_build(variants: pd.DataFrame) -> Build | None:
    """Return the build indicated by the `chrom`, `pos` and optional `rsid` of `variants`, or None.

    A landmark's rsID at its known position is conclusive. Positions alone can match by chance, so
    they must include half of the landmarks in the region that they cover.
    """
    variants = variants.filter(["chrom", "pos", "rsid"]).dropna(subset="pos")
    if variants.empty:
        return None
    landmarks, rsid_matches = _load_landmarks(), _match_landmarks(variants)
    votes = {
        build: int((rsid_matches["coordinate"] == rsid_matches[build]).sum()) for build in Build
    }
    if not any(votes.values()):
        coordinates = np.sort(to_genome_coordinates(variants["chrom"], variants["pos"]))
        for build in Build:
            expected = landmarks[build].to_numpy()
            is_matched, is_covered = (
                np.searchsorted(coordinates, expected + window_bp, "right")
                > np.searchsorted(coordinates, expected - window_bp)
                for window_bp in (0, _COVERAGE_WINDOW_BP)
            )
            match_count = int(is_matched.sum())
            min_count = max(_MIN_POSITION_MATCH_COUNT, int(is_covered.sum()) / 2)
            votes[build] = match_count if match_count >= min_count else 0
    return _select_majority(votes)


def check_panel_build(path: Path, variants: pd.DataFrame, header: str, build: Build) -> bool:
    """Return whether `variants` or `header` confirm `build`; raise InputError if they refute it."""
    variants = variants.head(_MAX_CHECKED_VARIANTS)
    detected_build = detect_build(variants)
    if detected_build is None:
        rsid_matches = _match_landmarks(variants)
        # Synthetic rsIDs fall anywhere; those of a third build fall near their known positions.
        is_near = (rsid_matches["coordinate"] - rsid_matches[build]).abs() < _MAX_BUILD_SHIFT_BP
        is_exact = (rsid_matches["coordinate"] == rsid_matches[Build.GRCH37]) | (
            rsid_matches["coordinate"] == rsid_matches[Build.GRCH38]
        )
        if (is_near & ~is_exact).sum() >= max(
            _MIN_DISPLACED_COUNT, _MIN_DISPLACED_FRACTION * len(rsid_matches)
        ):
            snp = rsid_matches[is_near & ~is_exact].iloc[0]
            raise InputError(
                f"{path} is on neither GRCh37 nor GRCh38: it has {snp['rsid']} at {snp['pos']:,}. "
                "It may be on NCBI36 (hg18), or count positions from 0."
            )
    panel_build = detected_build or detect_header_build(header)
    if panel_build not in (None, build):
        evidence = "the positions of known SNPs" if detected_build else "its header"
        raise InputError(
            f"{path} is on {panel_build}, according to {evidence}, but --build is {build}. Pass a "
            f"{build} panel, or --build {panel_build} with --chain to lift the studies and genes."
        )
    return panel_build is not None


def detect_annotation_build(genes: pd.DataFrame, header: str) -> Build | None:
    """Return the build indicated by the positions of well-known `genes`, or else by `header`."""
    landmark_genes = genes[genes["symbol"].isin(_GENE_MIDPOINTS_KB)]
    midpoints = 1000 * np.array(
        [_GENE_MIDPOINTS_KB[symbol] for symbol in landmark_genes["symbol"]]
    ).reshape(-1, 2)
    contains_midpoint = (landmark_genes[["start"]].to_numpy() <= midpoints) & (
        midpoints <= landmark_genes[["end"]].to_numpy()
    )
    return _select_majority(
        dict(zip(Build, contains_midpoint.sum(axis=0), strict=True))
    ) or detect_header_build(header)


def detect_header_build(header: str) -> Build | None:
    """Return the build from a VCF's contig lengths, or else the only build that `header` names."""
    lengths = map(int, re.findall(r"^##contig.*\blength=(\d+)", header, re.MULTILINE))
    # Commands in a header may name the files of any build.
    build_lines = re.findall(
        r"^#[#!] ?(?:contig|reference|assembly|genome-|description).*", header, re.MULTILINE
    )
    named_builds = [
        build
        for build, pattern in _BUILD_NAME_PATTERNS.items()
        if pattern.search("\n".join(build_lines))
    ]
    return infer_build_from_lengths(lengths) or (
        named_builds[0] if len(named_builds) == 1 else None
    )


def _select_majority(votes: dict[Build, int]) -> Build | None:
    return next(
        (build for build in Build if votes[build] > _MIN_VOTE_FRACTION * sum(votes.values())), None
    )


def _match_landmarks(variants: pd.DataFrame) -> pd.DataFrame:
    """Join `variants` to the landmarks by rsID, adding their genome-wide `coordinate`."""
    variants = variants.reindex(columns=["chrom", "pos", "rsid"]).astype({"rsid": "str"})
    landmarks = _load_landmarks()
    matches = variants[
        np.asarray(pc.is_in(pa.array(variants["rsid"]), pa.array(landmarks["rsid"])))
    ]
    return matches.assign(coordinate=to_genome_coordinates(matches["chrom"], matches["pos"])).merge(
        landmarks
    )


@cache
def _load_landmarks() -> pd.DataFrame:
    table = pd.read_table(LANDMARKS)
    coordinates = {
        str(build): to_genome_coordinates(table["chrom"], table[build]) for build in Build
    }
    return table[["rsid"]].assign(**coordinates)
