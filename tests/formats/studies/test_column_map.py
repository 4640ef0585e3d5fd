"""Tests of --column overrides."""

from locusmith.formats.studies.column_map import map_columns


def test_none_override_disables_only_field_and_its_equivalents(tmp_path):
    (path := tmp_path / "study.tsv").write_text(
        "rsid\tea\toa\tz\tp\tlog10p\nrs1\tA\tG\t2\t0.1\t1\n"
    )
    mapping = map_columns(path, ["p=none"])
    assert set(mapping.columns) == {"rsid", "effect_allele", "other_allele", "z"}
    assert mapping.is_disabled("neg_log10_p")
