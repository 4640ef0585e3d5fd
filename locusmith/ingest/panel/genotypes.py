"""Conversion of genotype files to the store's variant index and genotype chunks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats, Ints
from locusmith.errors import InputError
from locusmith.formats.genotypes.base import GenotypeFile
from locusmith.genome.builds import CHROMOSOMES, PSEUDO_AUTOSOMAL, Build
from locusmith.genome.genotypes import (
    Calls,
    compute_allele_frequencies,
    count_row_bytes,
    find_heterozygous_calls,
    mask_haploid_heterozygotes,
    unpack_calls,
)
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.panel.ancestries import (
    build_frequency_table,
    describe_ancestries,
    find_ancestries,
    select_markers,
)
from locusmith.ingest.panel.files import (
    find_genotype_files,
    group_samples_by_population,
    select_samples,
)
from locusmith.ingest.panel.variants import (
    describe_variants,
    filter_valid_variants,
    sort_and_deduplicate,
)
from locusmith.reference.builds import check_panel_build
from locusmith.reference.panel import CHUNK_BYTES
from locusmith.settings.reference import ReferenceInputs
from locusmith.store.schema import Tables
from locusmith.store.tables.reference import (
    ANCESTRIES,
    ANCESTRY_FREQUENCIES,
    CHUNK_ORIGINS,
    PANEL_VARIANTS,
    PANELS,
    POPULATIONS,
)
from locusmith.threads import map_in_threads

_BLOCK_BYTES = 2**20  # of calls, so that counting them fits in the CPU cache
# Heuristic: genotyping errors make males heterozygous on X at about 1% of the diploid rate.
_MAX_MALE_HETEROZYGOSITY_RATIO = 0.2
_MIN_EXPECTED_HETEROZYGOTES = 100
_PLINK_PSEUDO_AUTOSOMAL = ["25", "XY", "PAR1", "PAR2"]


class PanelSource:
    """A panel's genotype files, which are read one block at a time to bound memory."""

    def __init__(self, path: Path, inputs: ReferenceInputs = ReferenceInputs()) -> None:  # noqa: B008
        self.path, self._inputs = path, inputs
        self._all_files = find_genotype_files(path)
        genotype_paths = [path for file in self._all_files for path in file.paths]
        self.files = genotype_paths + [path for path in (inputs.panel_samples, inputs.keep) if path]
        # With the files' content, these determine the panel.
        self.settings = [sorted(inputs.population), inputs.build, inputs.keep is None]
        self.is_sequential = any(file.is_sequential for file in self._all_files)

    def build_index(self) -> Tables:
        """Return the panel's metadata, populations, polymorphic variants and chunk origins."""
        variants_by_chrom: dict[int, list[pd.DataFrame]] = defaultdict(list)
        exclusion_counts: Counter[ExclusionReason] = Counter()
        is_build_confirmed = False
        map_files = map if self.is_sequential else map_in_threads  # a VCF is parsed in Python
        for file_variants, file_exclusions, confirms_build in map_files(
            self._index_file, range(len(self._files))
        ):
            exclusion_counts.update(file_exclusions)
            is_build_confirmed |= confirms_build
            while file_variants:
                chrom, variants = file_variants.popitem()
                variants_by_chrom[chrom].append(variants)
        chunk_size = max(CHUNK_BYTES // count_row_bytes(len(self._samples)), 1)
        chromosome_tables, origins, markers = [], [], []
        for chrom in sorted(variants_by_chrom):
            variants = sort_and_deduplicate(
                pd.concat(variants_by_chrom.pop(chrom)), exclusion_counts
            )
            names = decode_chromosomes(np.full(len(variants), chrom))
            chromosome_tables.append(variants.assign(chrom=names)[PANEL_VARIANTS.schema.names])
            markers.append(select_markers(variants))
            for start in range(0, len(variants), chunk_size):
                origins.append(
                    self._build_chunk_origin(variants.iloc[start : start + chunk_size], chunk_size)
                )
        n_variants = sum(map(len, chromosome_tables))
        if not n_variants:
            raise InputError(
                f"{self.path}: the panel has {describe_variants(0, exclusion_counts)}."
            )
        ancestries = self._find_ancestries(select_markers(pd.concat(markers)))
        metadata = {
            "name": " ".join([self.path.name, *self._inputs.population]),
            "n_samples": len(self._samples),
            "n_variants": n_variants,
            "chunk_size": chunk_size,
            "has_genotypes": True,
            "build_confirmed": is_build_confirmed,
            "description": describe_variants(n_variants, exclusion_counts)
            + describe_ancestries(ancestries),
        }
        indices_by_population = group_samples_by_population(self._samples)
        return {
            PANELS: PANELS.build_frame([metadata]),
            PANEL_VARIANTS: PANEL_VARIANTS.concat_frames(chromosome_tables),
            POPULATIONS: pd.DataFrame(
                indices_by_population.items(), columns=["population", "columns"]
            ),
            CHUNK_ORIGINS: pd.DataFrame(origins),
            ANCESTRIES: ancestries,
            ANCESTRY_FREQUENCIES: build_frequency_table(
                ancestries,
                len(self._samples),
                ((str(origin["chrom"]), self._read_calls(pd.Series(origin))) for origin in origins),
            ),
        }

    def read_chunk(self, origin: pd.Series) -> bytes:
        """Return the packed genotypes that `origin`, a row of CHUNK_ORIGINS, refers to."""
        return self._read_calls(origin).tobytes()

    def _find_ancestries(self, markers: pd.DataFrame) -> pd.DataFrame:
        calls = (
            self._read_calls(pd.Series(self._build_chunk_origin(markers, 1)))
            if len(markers)
            else np.empty((0, count_row_bytes(len(self._samples))), np.uint8)
        )
        return find_ancestries(
            self.path, self._samples, markers, unpack_calls(calls, len(self._samples))
        )

    def _read_calls(self, origin: pd.Series) -> Calls:
        file_indices, file_rows, haploid = (
            origin["files"],
            np.cumsum(origin["row_steps"]),
            origin["haploid"],
        )
        calls = np.empty((len(file_rows), count_row_bytes(len(self._samples))), np.uint8)
        for file_index in np.unique(file_indices):
            chunk_rows = np.flatnonzero(file_indices == file_index)
            for block in self._iter_blocks(len(chunk_rows)):
                calls[chunk_rows[block]] = self._files[file_index].read_calls(
                    file_rows[chunk_rows[block]]
                )
        calls[haploid] = mask_haploid_heterozygotes(calls[haploid], self._is_male)
        return calls

    def _index_file(
        self, file_index: int
    ) -> tuple[dict[int, pd.DataFrame], Counter[ExclusionReason], bool]:
        """Return a file's variants by chromosome, its exclusions and its build confirmation."""
        file, build = self._files[file_index], self._inputs.build
        variants, variants_by_chrom, exclusion_counts = (
            file.read_variants(),
            {},
            Counter[ExclusionReason](),
        )
        confirms_build = bool(
            build and check_panel_build(file.path, variants, file.read_header(), build)
        )
        for chrom, chrom_variants in _split_by_chromosome(variants, exclusion_counts):
            chrom_variants = filter_valid_variants(chrom_variants, exclusion_counts)
            eaf = self._compute_frequencies(file, chrom_variants)
            is_polymorphic = (eaf > 0) & (eaf < 1)
            exclusion_counts[ExclusionReason.MONOMORPHIC] += int((~is_polymorphic).sum())
            variants_by_chrom[chrom] = chrom_variants.assign(
                eaf=eaf.astype(np.float32), file=np.int16(file_index)
            )[is_polymorphic]
        return variants_by_chrom, exclusion_counts, confirms_build

    @cached_property
    def _selection(self) -> tuple[list[GenotypeFile], pd.DataFrame]:
        return select_samples(self._all_files, self._inputs)

    @property
    def _files(self) -> list[GenotypeFile]:
        return self._selection[0]

    @property
    def _samples(self) -> pd.DataFrame:
        return self._selection[1]

    @cached_property
    def _is_male(self) -> Bools:
        return self._samples["male"].to_numpy(bool, na_value=False)

    def _build_chunk_origin(self, variants: pd.DataFrame, chunk_size: int) -> dict[str, object]:
        return {
            "chrom": variants["chrom"].iloc[0],
            "chunk": variants["panel_row"].iloc[0] // chunk_size,
            "files": variants["file"].to_numpy(),
            "row_steps": np.diff(variants.index, prepend=0).astype(np.int32),
            "haploid": self._get_haploid_mask(variants),
        }

    def _get_haploid_mask(self, variants: pd.DataFrame) -> Bools:
        """Return where males are haploid, for `variants` of a single chromosome."""
        is_haploid = np.full(
            len(variants), self._is_male.any() and (variants["chrom"].head(1) == "X").any()
        )
        if is_haploid.any():
            for start, end in PSEUDO_AUTOSOMAL[self._inputs.build or Build.GRCH38]:
                is_haploid &= ~variants["pos"].between(start, end).to_numpy()
        return is_haploid

    def _compute_frequencies(self, file: GenotypeFile, variants: pd.DataFrame) -> Floats:
        n_samples, is_male = len(self._samples), self._is_male
        file_rows, haploid = variants.index.to_numpy(), self._get_haploid_mask(variants)
        eaf, male_heterozygotes = np.empty(len(file_rows)), 0
        for block in self._iter_blocks(len(file_rows)):
            calls, is_haploid = file.read_calls(file_rows[block]), haploid[block]
            eaf[block] = compute_allele_frequencies(calls, n_samples)
            if is_haploid.any():
                male_heterozygotes += np.bitwise_count(
                    find_heterozygous_calls(calls[is_haploid], is_male)
                ).sum()
                cleaned = mask_haploid_heterozygotes(calls[is_haploid], is_male)
                eaf[block][is_haploid] = compute_allele_frequencies(cleaned, n_samples, is_male)
        expected_heterozygotes = is_male.sum() * np.nansum(2 * eaf[haploid] * (1 - eaf[haploid]))
        if male_heterozygotes > _MAX_MALE_HETEROZYGOSITY_RATIO * max(
            expected_heterozygotes, _MIN_EXPECTED_HETEROZYGOTES
        ):
            raise InputError(
                f"{file.path}: the samples labelled male have {male_heterozygotes:,} heterozygous "
                "calls on X outside the pseudo-autosomal regions. Correct their sex, or set it "
                "to 0 to use the calls as they are."
            )
        return eaf

    def _iter_blocks(self, n_rows: int) -> Iterator[slice]:
        size = max(_BLOCK_BYTES // count_row_bytes(len(self._samples)), 1)
        return (slice(start, start + size) for start in range(0, n_rows, size))


def _split_by_chromosome(
    variants: pd.DataFrame, exclusion_counts: Counter[ExclusionReason]
) -> Iterator[tuple[int, pd.DataFrame]]:
    names = variants["chrom"].astype("category")
    numbers = encode_chromosomes(names)
    numbers[names.isin(_PLINK_PSEUDO_AUTOSOMAL)] = len(CHROMOSOMES)
    exclusion_counts[ExclusionReason.UNSUPPORTED_CHROMOSOME] += int((numbers == 0).sum())
    for number in np.flatnonzero(np.bincount(numbers)[1:]) + 1:
        row_indices: Ints = np.flatnonzero(numbers == number)
        is_contiguous = row_indices[-1] - row_indices[0] < len(row_indices)
        chrom_variants = variants.iloc[
            slice(row_indices[0], row_indices[-1] + 1) if is_contiguous else row_indices
        ]
        yield (
            int(number),
            chrom_variants.assign(
                chrom=pd.Categorical.from_codes(numbers[row_indices] - 1, pd.Index(CHROMOSOMES))
            ),
        )
