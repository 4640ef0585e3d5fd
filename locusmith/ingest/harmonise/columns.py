"""The columnar representation of a study's variants during harmonisation."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, TypeIs, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.array_types import Bools, Ints
from locusmith.formats.annotation.gtf import strip_gene_version
from locusmith.formats.studies.sumstats import Batch
from locusmith.genome.variants import MAX_POSITION, encode_chromosomes, pack_keys
from locusmith.reference.alleles import AlleleCodec

# Reading one of these before it is assigned raises KeyError.
type RequiredColumn = Literal[
    "chrom",  # 1 to 23, 0 if missing, or UNSUPPORTED_CHROMOSOME
    "pos",  # 0 if missing
    "rsid",
    "effect",  # allele codes
    "other",
    "z_source",
    "variant_key",
    "gene",
]
# Each of these reads as NaN while it is absent, and then uses no memory.
type StatisticColumn = Literal[
    "beta", "odds_ratio", "se", "z", "neg_log10_p", "ci_lower", "ci_upper"
]
type SampleSizeColumn = Literal["n", "n_eff", "n_eff_half", "cases", "controls"]
type FrequencyColumn = Literal["eaf", "maf", "mac"]
type AnnotationColumn = Literal[
    "trait",
    "sign",
    "is_non_additive",
    "failed_filter",
    "failed",
    "invalid_ratio",
    "panel_row",
    "panel_eaf",
]
type Column = (
    RequiredColumn | StatisticColumn | SampleSizeColumn | FrequencyColumn | AnnotationColumn
)

ALLELE_COLUMNS: tuple[Column, Column] = ("effect", "other")
SAMPLE_SIZE_COLUMNS: tuple[Column, ...] = get_args(SampleSizeColumn.__value__)
UNSUPPORTED_CHROMOSOME = -1
_FLOAT64_COLUMNS = frozenset(get_args(StatisticColumn.__value__))
_OPTIONAL_COLUMNS = _FLOAT64_COLUMNS.union(
    SAMPLE_SIZE_COLUMNS, get_args(FrequencyColumn.__value__), get_args(AnnotationColumn.__value__)
)
_DECLARED_COLUMNS = _OPTIONAL_COLUMNS.union(get_args(RequiredColumn.__value__))
_MIN_ROWS_TO_SAMPLE = 1_000_000
_SAMPLING_MODULUS = 23


class VariantColumns:
    """Equal-length arrays that are modified in place; a data frame would copy them at each step.

    Only the names in `Column` are accepted: any other is a type error and raises KeyError.
    """

    def __init__(self, columns: dict[Column, Any], alleles: AlleleCodec) -> None:
        self._columns = {_validate_name(name): values for name, values in columns.items()}
        self.alleles = alleles

    def __len__(self) -> int:
        return len(self._columns["pos"])

    def __contains__(self, name: Column) -> bool:
        return _validate_name(name) in self._columns

    def __getitem__(self, name: Column) -> Any:
        if name in self._columns or name not in _OPTIONAL_COLUMNS:
            return self._columns[name]
        return np.broadcast_to(np.float32("nan"), len(self))

    def __setitem__(self, name: Column, values: Any) -> None:
        self._columns[_validate_name(name)] = values

    def pop(self, name: Column) -> Any:
        """Remove the column `name`, to free its memory, and return its values."""
        values = self[name]
        self._columns.pop(name, None)
        return values

    def select_rows(self, selection: Ints | Bools) -> None:
        """Keep only the rows in `selection`, an array of indices or a mask."""
        for name, values in self._columns.items():
            self._columns[name] = values[selection]

    def compute_keys(self, indices: Ints | slice = slice(None)) -> Ints:
        """Return the variant keys of the rows at `indices`. A key ignores allele order."""
        checksums = self.alleles.get_checksums(self["effect"][indices])
        checksums += self.alleles.get_checksums(self["other"][indices])
        return pack_keys(self["chrom"][indices], self["pos"][indices], checksums)

    def sample_rows(self, mask: Bools) -> Ints:
        """Return the indices of `mask`, subsampled if numerous, independently of row order."""
        sample = np.flatnonzero(mask & (self["pos"] % _SAMPLING_MODULUS == 0))
        is_large = len(sample) * _SAMPLING_MODULUS > _MIN_ROWS_TO_SAMPLE
        return sample if is_large else np.flatnonzero(mask)

    def has_position(self) -> Bools:
        """Return a mask of the rows that have a supported chromosome and a position."""
        return (self["chrom"] > 0) & (self["pos"] > 0)

    def get_trait_codes(self) -> Ints:
        """Return each row's molecular trait code: -1 if missing, and 0 throughout a GWAS."""
        return self["trait"].codes if "trait" in self else np.broadcast_to(0, len(self))


def collect_batches(batches: Iterable[Batch], alleles: AlleleCodec) -> VariantColumns:
    """Concatenate a file's `batches` into compact columns, encoding alleles with `alleles`."""
    arrow_chunks: dict[Column, list[pa.Array]] = defaultdict(list)
    # A bytearray grows in place; concatenating the batches' arrays would double the memory.
    buffers: dict[tuple[Column, np.dtype[Any]], bytearray] = defaultdict(bytearray)
    for batch in batches:
        for name, values in _encode_batch(batch, alleles).items():
            if isinstance(values, np.ndarray):
                buffers[name, values.dtype] += values.data
            else:
                arrow_chunks[name].append(values)
    columns = {name: np.frombuffer(data, dtype) for (name, dtype), data in buffers.items()}
    columns |= {name: _concatenate_chunks(arrow_chunks.pop(name)) for name in list(arrow_chunks)}
    variants = VariantColumns(columns or {"pos": np.empty(0, np.int32)}, alleles)
    if "trait" in variants:
        variants["gene"] = _normalise_gene_ids(variants["gene"])
    return variants


def _is_declared(name: str) -> TypeIs[Column]:
    return name in _DECLARED_COLUMNS


def _validate_name(name: Column) -> Column:
    if name not in _DECLARED_COLUMNS:
        raise KeyError(f"Undeclared variant column {name!r}.")
    return name


def _encode_batch(batch: Batch, alleles: AlleleCodec) -> dict[Column, Any]:
    chrom_names = batch.pop("chrom")
    chrom = encode_chromosomes(pd.array(chrom_names, "str"))
    is_unsupported = (chrom == 0) & _to_numpy(chrom_names.is_valid())
    pos = _to_numpy(batch.pop("pos"))
    is_valid_position = (pos >= 0) & (pos <= MAX_POSITION) & (pos == np.floor(pos))
    columns: dict[Column, Any] = {
        "chrom": np.where(is_unsupported, np.int8(UNSUPPORTED_CHROMOSOME), chrom),
        "pos": np.where(is_valid_position, pos, 0).astype(np.int32),
        "rsid": batch.pop("rsid").cast(pa.large_string()),
        "effect": alleles.encode(batch.pop("effect_allele")),
        "other": alleles.encode(batch.pop("other_allele")),
    }
    if "molecular_trait_id" in batch:
        trait = batch.pop("molecular_trait_id")
        columns["trait"] = trait.dictionary_encode()
        columns["gene"] = pc.coalesce(batch.pop("gene_id", trait), trait).dictionary_encode()
    if "direction" in batch:
        signs = pc.index_in(batch.pop("direction"), pa.array(["-", "0", "+"]))
        columns["sign"] = _to_numpy(signs).astype(np.float32) - 1
    if "filter" in batch:
        filters = batch.pop("filter").fill_null("PASS")
        columns["failed_filter"] = _to_numpy(pc.not_equal(filters, "PASS"))
    for name, values in batch.items():
        # The reader leaves fields that it could not use, such as an allele count without N.
        if _is_declared(name) and pa.types.is_floating(values.type):
            dtype = np.float64 if name in _FLOAT64_COLUMNS else np.float32
            columns[name] = _to_numpy(values).astype(dtype)
        elif _is_declared(name) and pa.types.is_boolean(values.type):
            columns[name] = _to_numpy(values)
    return columns


def _to_numpy(values: pa.Array) -> Any:
    return values.to_numpy(zero_copy_only=False)


def _concatenate_chunks(chunks: list[pa.Array]) -> Any:
    values = pa.chunked_array(chunks)
    if pa.types.is_dictionary(values.type):
        categorical = values.to_pandas().array
        return categorical.reorder_categories(categorical.categories.sort_values())
    return pd.array(values.combine_chunks(), "str")


def _normalise_gene_ids(names: pd.Categorical) -> pd.Categorical:
    """Strip Ensembl versions, and the prefix of GTEx splicing traits, which end with their gene."""
    categories = pd.Series(names.categories, dtype="str")
    gene_ids = strip_gene_version(categories.str.replace(r".*:ENSG", "ENSG", regex=True))
    codes, unique_ids = pd.factorize(gene_ids)
    return pd.Categorical.from_codes(np.append(codes, -1)[names.codes], unique_ids)
