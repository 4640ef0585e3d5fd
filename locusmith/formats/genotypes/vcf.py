"""Read genotypes from VCF or BCF."""

from collections.abc import Iterator
from contextlib import contextmanager

import cyvcf2
import numpy as np
import pandas as pd

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.formats.genotypes.base import AlleleRecord, SequentialFile
from locusmith.formats.genotypes.samples import build_samples_frame
from locusmith.formats.tabular.blocks import is_bgzf_eof_missing, read_magic_bytes

_MISSING, _NO_SECOND_COPY = -1, -2  # in cyvcf2's arrays of alleles


class VcfFile(SequentialFile):
    """A VCF or BCF file with called genotypes."""

    def read_header(self) -> str:
        with self._open_vcf() as vcf:
            return vcf.raw_header

    def read_samples(self) -> pd.DataFrame:
        with self._open_vcf() as vcf:
            return build_samples_frame(vcf.samples, None)

    def _iter_alleles(self) -> Iterator[AlleleRecord]:
        with self._open_vcf() as vcf:
            if self.sample_indices is not None:
                vcf.set_samples(np.array(vcf.samples)[self.sample_indices].tolist())
            yield from self._iter_records(vcf)

    def _iter_records(self, vcf: cyvcf2.VCF) -> Iterator[AlleleRecord]:
        """Yield each ALT allele's site and dosages. A haploid call counts as a homozygote."""
        record = None
        try:
            for record in vcf:
                alts = record.ALT
                if "GT" not in record.FORMAT:
                    raise InputError(
                        f"{self.path}: {record.CHROM}:{record.POS} has no GT field. A panel needs "
                        "called genotypes; plink2 --make-pgen calls them from dosages."
                    )
                for allele_number, alt in enumerate(alts, 1):
                    # gt_types is faster, but does not distinguish between ALT alleles.
                    counts = (
                        record.gt_types
                        if len(alts) == 1
                        else _count_allele_copies(record, allele_number)
                    )
                    yield record.CHROM, record.ID, alt, record.REF, record.POS, counts.astype("i1")
        except InputError:
            raise
        except Exception as error:  # cyvcf2 raises no more specific type
            location = f"after {record.CHROM}:{record.POS}" if record else "at its first record"
            raise InputError(f"{self.path}: truncated or corrupt {location} ({error}).") from None

    @contextmanager
    def _open_vcf(self) -> Iterator[cyvcf2.VCF]:
        if not read_magic_bytes(self.path) or is_bgzf_eof_missing(self.path):
            raise InputError(
                f"{self.path}: the file is empty or truncated. Download or copy it again."
            )
        try:
            vcf = cyvcf2.VCF(self.path.resolve(), gts012=True, strict_gt=True)
        except Exception as error:
            raise InputError(f"{self.path}: not a VCF or BCF file ({error}).") from None
        try:
            yield vcf
        finally:
            vcf.close()


def _count_allele_copies(record: cyvcf2.Variant, allele_number: int) -> Ints:
    copies = record.genotype.array()[:, :-1]  # the last column is the phase
    first_copy, last_copy = copies[:, 0], copies[:, -1]
    last_copy = np.where(last_copy == _NO_SECOND_COPY, first_copy, last_copy)
    counts = (first_copy == allele_number).astype(np.int8) + (last_copy == allele_number)
    return np.where((first_copy == _MISSING) | (last_copy == _MISSING), -1, counts)
