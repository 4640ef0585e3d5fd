"""Validation of an LD matrix, and its conversion to a panel whose chunks are matrix rows."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.formats.genotypes.ld_matrix import (
    is_plink_variant_list,
    read_matrix,
    read_matrix_variants,
)
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.panel.variants import (
    describe_variants,
    filter_valid_variants,
    sort_and_deduplicate,
)
from locusmith.methods.ld_matrix import make_positive_semidefinite
from locusmith.reference.builds import check_panel_build
from locusmith.reference.panel import CHUNK_BYTES
from locusmith.settings.reference import CountedAllele, ReferenceInputs
from locusmith.store.schema import Tables
from locusmith.store.tables.reference import CHUNK_ORIGINS, PANEL_VARIANTS, PANELS

# Heuristics.
_CORRELATION_TOLERANCE = 0.01
_MIN_VARIANTS_FOR_SIGN_CHECK = 20  # fewer variants may all be in positive LD
_MAX_REMOVED_TRACE_FRACTION = 0.1


class MatrixSource:
    """An LD matrix and its variant list, with the same interface as `PanelSource`."""

    is_sequential = True

    def __init__(self, path: Path, inputs: ReferenceInputs) -> None:
        if path.suffix == ".npz" and not inputs.ld_variants and path.with_suffix(".gz").exists():
            inputs = replace(inputs, ld_variants=path.with_suffix(".gz"))  # as PolyFun names it
        if inputs.ld_variants is None or inputs.ld_n is None:
            raise InputError(f"{path}: an LD matrix needs both --ld-variants and --ld-n.")
        if inputs.population or inputs.keep:
            raise InputError(f"{path}: --population and --keep do not apply to an LD matrix.")
        self.path, self._variants_path, self._inputs = path, inputs.ld_variants, inputs
        self.files = [path, inputs.ld_variants]
        self.settings = [inputs.ld_n, inputs.ld_counts, inputs.build]

    def build_index(self) -> Tables:
        """Return the panel's metadata, variants and chunk origins."""
        variants, _, description = self._contents
        build, variant_count = self._inputs.build, len(variants)
        metadata = {
            "name": self.path.name,
            "n_samples": self._inputs.ld_n,
            "n_variants": variant_count,
            "chunk_size": self._chunk_size,
            "has_genotypes": False,
            "build_confirmed": bool(
                build and check_panel_build(self._variants_path, variants, "", build)
            ),
            "description": description,
        }
        chrom = variants["chrom"].iloc[0]
        origins = [
            {"chrom": chrom, "chunk": i} for i in range(-(-variant_count // self._chunk_size))
        ]
        return {
            PANELS: PANELS.build_frame([metadata]),
            PANEL_VARIANTS: variants,
            CHUNK_ORIGINS: CHUNK_ORIGINS.build_frame(origins),
        }

    def read_chunk(self, origin: pd.Series) -> bytes:
        """Return the float32 matrix rows that `origin`, a row of CHUNK_ORIGINS, refers to."""
        start = origin["chunk"] * self._chunk_size
        return self._contents[1][start : start + self._chunk_size].tobytes()

    @property
    def _chunk_size(self) -> int:
        return CHUNK_BYTES // self._contents[1][0].nbytes

    @cached_property
    def _contents(self) -> tuple[pd.DataFrame, Floats, str]:
        """The variants in key order, their correlations for the effect alleles, and a summary."""
        listed_variants = read_matrix_variants(self._variants_path)
        chrom_numbers = encode_chromosomes(listed_variants["chrom"])
        if len(set(chrom_numbers)) != 1 or not chrom_numbers[0]:
            raise InputError(
                f"{self._variants_path}: its variants must all be on one of 1 to 22 and X."
            )
        signs = self._get_allele_signs(listed_variants)
        matrix = read_matrix(self.path, len(listed_variants))
        # Tools write NaN or 0 for a variant that is monomorphic, sometimes with 1 on the diagonal.
        is_polymorphic = (np.abs(matrix.diagonal()) > 0) & (
            np.isnan(matrix).sum(axis=1) < len(matrix) - 1
        )
        exclusion_counts = Counter({ExclusionReason.MONOMORPHIC: int((~is_polymorphic).sum())})
        listed_variants = listed_variants.assign(chrom=decode_chromosomes(chrom_numbers))[
            is_polymorphic
        ]
        variants = sort_and_deduplicate(
            filter_valid_variants(listed_variants, exclusion_counts), exclusion_counts
        )
        if variants.empty:
            raise InputError(
                f"{self.path}: the matrix has {describe_variants(0, exclusion_counts)}."
            )
        if not np.triu(matrix, 1)[np.ix_(is_polymorphic, is_polymorphic)].any():
            matrix += np.tril(matrix, -1).T
        row_indices = variants.index.to_numpy()
        matrix = matrix[np.ix_(row_indices, row_indices)]
        self._validate_matrix(matrix)
        matrix *= signs[row_indices, None] * signs[row_indices]
        matrix, removed_trace_fraction = make_positive_semidefinite(matrix)
        if removed_trace_fraction > _MAX_REMOVED_TRACE_FRACTION:
            raise InputError(
                f"{self.path}: the matrix is not positive semidefinite; its negative "
                f"eigenvalues sum to {removed_trace_fraction:.0%} of its trace. Recompute it "
                "without a window or an r2 threshold."
            )
        repair_note = ""
        if removed_trace_fraction:
            repair_note = (
                f"; negative eigenvalues removed, {removed_trace_fraction:.2%} of the trace"
            )
        return variants, matrix, describe_variants(len(variants), exclusion_counts) + repair_note

    def _get_allele_signs(self, variants: pd.DataFrame) -> Floats:
        """Return -1 where the matrix counts the listed other allele, and 1 elsewhere."""
        counted_allele = self._inputs.ld_counts
        if counted_allele is None and is_plink_variant_list(self._variants_path):
            raise InputError(
                f"{self.path}: PLINK signs r by allele frequency, not by the alleles of "
                f"{self._variants_path.name}, unless it is run with --keep-allele-order (1.9) or "
                "ref-based (2). If it was, pass --ld-counts listed. If not, pass the genotypes as "
                "--ld, or --ld-counts minor."
            )
        if counted_allele != CountedAllele.MINOR:
            return np.ones(len(variants), np.float32)
        if variants["eaf"].isna().any() or (variants["eaf"] == 0.5).all():
            raise InputError(
                f"{self._variants_path}: --ld-counts minor needs a table whose eaf column has "
                "each effect allele's frequency in the samples of the matrix."
            )
        return np.where(variants["eaf"] > 0.5, -1, 1).astype(np.float32)

    def _validate_matrix(self, matrix: Floats) -> None:
        if not np.isfinite(matrix).all():
            problem = "it has missing correlations"
        elif (
            max(np.abs(matrix.diagonal() - 1).max(), np.abs(matrix).max() - 1)
            > _CORRELATION_TOLERANCE
        ):
            problem = "correlations lie between -1 and 1, with 1 on the diagonal"
        elif np.abs(matrix - matrix.T).max() > _CORRELATION_TOLERANCE:
            problem = "it is not symmetric"
        elif len(matrix) >= _MIN_VARIANTS_FOR_SIGN_CHECK and matrix.min() >= 0:
            problem = "it has no negative entry, so it appears to contain r2 or |r|"
        else:
            return
        raise InputError(f"{self.path}: not a matrix of signed correlations r: {problem}.")
