"""Complete the allele swaps of the GWAS Catalog's harmoniser, which it records in `hm_code`.

The harmoniser inverts only the columns `beta` and `odds_ratio`, the interval and the frequency,
and since September 2024 `z_score`. Any other effect still refers to the authors' allele.
"""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from locusmith.errors import InputError
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.formats.studies.statistic_groups import SIGNED_FIELDS

_SWAPPED_CODES = pa.array([2.0, 4.0, 6.0, 8.0, 11.0, 13.0])
_Z_SCORE = "z_score"


def find_unswapped_fields(mapping: ColumnMap) -> list[str]:
    """Return the signed fields of `mapping` that the harmoniser did not invert with the alleles.

    Raise InputError if that depends on the harmoniser's version, which the file does not state.
    """
    columns = mapping.columns
    # Before 2023, the harmoniser kept the authors' columns, and added its own with a prefix.
    prefix = "hm_" if "hm_effect_allele" in mapping.table.names else ""
    if "hm_code" not in columns or columns.get("effect_allele") != f"{prefix}effect_allele":
        return []
    fields = [field for field in (*SIGNED_FIELDS, "sign") if field in columns]
    inverted_columns = {f"{prefix}beta", f"{prefix}odds_ratio"}
    if not prefix and "hm_code" not in mapping.explicit_fields:
        inverted_columns.add(_Z_SCORE)
        if fields == ["z"] and columns["z"] == _Z_SCORE:
            raise InputError(
                f"{mapping.table.path}: the GWAS Catalog inverts z_score with the alleles only in "
                "files harmonised since September 2024. For such a file pass --column "
                "hm_code=none; for an older one pass --column hm_code=hm_code."
            )
    return [field for field in fields if columns[field] not in inverted_columns]


def swap_effects(batch: dict[str, pa.Array], fields: Collection[str]) -> dict[str, pa.Array]:
    """Invert `fields` in the rows of `batch` whose `hm_code` means swapped alleles."""
    codes = batch.pop("hm_code", None)
    for field in fields:
        values = batch[field]
        inverse = pc.power(values, -1.0) if field == "odds_ratio" else pc.negate(values)
        batch[field] = pc.if_else(pc.is_in(codes, _SWAPPED_CODES), inverse, values)
    return batch
