"""Selection of the LD windows that cover the loci of some studies."""

from collections.abc import Iterable
from pathlib import Path

from locusmith.errors import InputError
from locusmith.genome.builds import Build
from locusmith.ingest.harmonise.pipeline import Target, harmonise_study
from locusmith.ingest.study_file import StudyFile
from locusmith.settings.finemap import LocusSettings
from locusmith.steps.finemap.loci import define_loci

# PolyFun's windows begin at 1, 1,000,001 and so on, and include their end.
_WINDOW_WIDTH_BP = 3_000_000
_WINDOW_STEP_BP = 1_000_000


def select_window_names(study_paths: Iterable[Path], build: Build) -> list[str]:
    """Return the windows, such as chr1_1_3000001, for the default loci of `study_paths`."""
    names = []
    for path in study_paths:
        for study in StudyFile.from_path(path).split_studies():
            result = harmonise_study(study.load_metadata(build), Target(build))
            if result.variants["chrom"].hasnans:
                raise InputError(f"{path}: --ld-windows needs a position for every variant.")
            loci = define_loci(
                study.study_id, result.variants, build, LocusSettings(), content=result.qc.content
            )
            for chrom, chrom_loci in loci[loci["status"].isna()].groupby("chrom", sort=False):
                bounds = zip(chrom_loci["start"], chrom_loci["end"], strict=True)
                names += [
                    f"chr{chrom}_{start}_{start + _WINDOW_WIDTH_BP}"
                    for start in select_window_starts(bounds)
                ]
    return list(dict.fromkeys(names))


def select_window_starts(loci: Iterable[tuple[int, int]]) -> list[int]:
    """Return the starts of the windows that cover `loci`, given as inclusive (start, end).

    Adjoining loci are fine-mapped together. A run of them that fits in no window gets every window
    along it, which covers each pair of its variants up to 2 Mb apart.
    """
    runs: list[list[int]] = []
    for start, end in sorted(loci):
        if runs and start <= runs[-1][1] + 1:
            runs[-1][1] = max(runs[-1][1], end)
        else:
            runs.append([start, end])
    starts: set[int] = set()
    for start, end in runs:
        first_start = max(start - 1, 0) // _WINDOW_STEP_BP * _WINDOW_STEP_BP + 1
        last_start = max(end - _WINDOW_WIDTH_BP, first_start)
        starts.update(range(first_start, last_start + _WINDOW_STEP_BP, _WINDOW_STEP_BP))
    return sorted(starts)
