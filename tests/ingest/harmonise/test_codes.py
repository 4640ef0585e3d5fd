"""Declared columns, and the stable codes of exclusions and notes."""

import numpy as np
import pytest

from locusmith.errors import InputError
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.reference.alleles import AlleleCodec
from locusmith.store.format_1.exclusions import infer_reason_code
from tests.support.studies import harmonise_test_file, replace_values


@pytest.fixture
def columns():
    return VariantColumns({"pos": np.arange(3)}, AlleleCodec())


@pytest.mark.parametrize(
    "access",
    [
        lambda columns: columns["eafs"],
        lambda columns: columns.pop("eafs"),
        lambda columns: "eafs" in columns,
        lambda columns: columns.__setitem__("eafs", np.zeros(3)),
    ],
)
def test_undeclared_column_raises_key_error(access, columns):
    with pytest.raises(KeyError, match="eafs"):
        access(columns)


def test_absent_column_reads_as_nan_only_if_optional(columns):
    assert np.isnan(columns["eaf"]).tolist() == [True] * 3
    with pytest.raises(KeyError, match="variant_key"):
        columns["variant_key"]


def test_excluded_hit_has_reason_code_and_note(variants, write_file):
    table = replace_values(variants.drop(columns=["beta", "se", "p"]), 0, z=9, eaf=1e-6)
    result = harmonise_test_file(write_file(table), min_mac=7)
    hit = result.excluded_hits.iloc[0]
    assert hit["reason_code"] == ExclusionReason.LOW_MAC
    assert hit["reason"].endswith(" 7")
    assert IngestNoteCode.SIGNIFICANT_ROWS_EXCLUDED in {note.code for note in result.notes}


def test_remedy_does_not_depend_on_reason_text(variants, write_file, monkeypatch):
    monkeypatch.setattr(ExclusionReason.NO_EFFECT_DIRECTION, "text", "reworded")
    with pytest.raises(InputError, match="reworded") as error:
        harmonise_test_file(write_file(variants.drop(columns=["beta", "se", "z"])))
    assert ExclusionReason.NO_EFFECT_DIRECTION.remedy in str(error.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("does not lift", ExclusionReason.LIFTOVER_FAILED),
        ("minor allele count below 10", ExclusionReason.LOW_MAC),
        ("palindromic, strand unknown", ExclusionReason.AMBIGUOUS_STRAND),
        ("an unknown text", None),
    ],
)
def test_infer_reason_code_maps_format_1_text(text, expected):
    assert infer_reason_code(text) == expected
