"""Read genotypes from BGEN 1.1 to 1.3, as the calls nearest to each sample's dosage."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from bgen import BgenReader

from locusmith.errors import InputError
from locusmith.formats.genotypes.base import AlleleRecord, SequentialFile
from locusmith.formats.genotypes.samples import build_samples_frame, read_oxford_samples
from locusmith.formats.tabular.blocks import read_magic_bytes


class BgenFile(SequentialFile):
    """A BGEN file. Its samples are those of a .sample file with the same stem, or else its own."""

    @property
    def paths(self) -> list[Path]:
        return [self.path, *filter(Path.exists, [self.path.with_suffix(".sample")])]

    def read_samples(self) -> pd.DataFrame:
        with self._open_bgen() as bgen:
            samples = build_samples_frame(list(bgen.samples), None)
        for path in self.paths[1:]:
            sample_count, samples = len(samples), read_oxford_samples(path)
            if len(samples) != sample_count:
                raise InputError(
                    f"{path}: it has {len(samples):,} samples, but {self.path.name} has "
                    f"{sample_count:,}."
                )
        return samples

    def _iter_alleles(self) -> Iterator[AlleleRecord]:
        """Yield each site's second allele. A haploid call counts as a homozygote."""
        samples = slice(None) if self.sample_indices is None else self.sample_indices
        with self._open_bgen() as bgen:
            site_count = 0
            for variant in bgen:
                first_allele, *other_alleles = variant.alleles
                ploidy = variant.ploidy[samples]
                # The library has no dosages for other sites, which are then excluded as invalid.
                is_biallelic = len(other_alleles) == 1
                dosages = variant.alt_dosage[samples] if is_biallelic else np.zeros(len(ploidy))
                calls = np.nan_to_num(np.rint(dosages) * np.where(ploidy == 1, 2, 1), nan=-1)
                site = (variant.chrom, variant.rsid, ",".join(other_alleles), first_allele)
                yield *site, variant.pos, calls.astype(np.int8)
                site_count += 1
            if site_count != bgen.header.nvariants:
                raise ValueError(f"it has {site_count:,} of {bgen.header.nvariants:,} variants")

    @contextmanager
    def _open_bgen(self) -> Iterator[BgenReader]:
        read_magic_bytes(self.path)  # rejects a missing file
        try:
            with BgenReader(str(self.path.resolve()), delay_parsing=True) as bgen:
                yield bgen
        except (ValueError, RuntimeError, IndexError, OSError, MemoryError) as error:
            raise InputError(f"{self.path}: not a complete BGEN file ({error}).") from None
