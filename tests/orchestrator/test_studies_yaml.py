"""Tests of studies.yaml parsing."""

import pytest

from locusmith.errors import InputError
from locusmith_orchestrator.config.run_config import build_run_config


def write_config(directory, text):
    (path := directory / "studies.yaml").write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "studies:\n- {file: a.tsv, study_id: 0012, trait: NO, n: 50000, column: [beta=B]}\n",
        "\ufeffStudies:\r\n- File: a.tsv\r\n  Study-ID: '0012'\r\n  trait: NO\r\n  N: 50,000\r\n"
        "  column: {beta: B}\r\n  cases:\r\n",
        "n: 5e4\nstudies:\n- {file: a.tsv, study_id: 0012, trait: NO, column: beta=B}\n",
    ],
)
def test_studies_yaml_accepts_syntax_variants(text, tmp_path):
    (study,) = build_run_config((), (), write_config(tmp_path, text), {}).studies
    settings = study.settings
    assert (study.path, study.study_id) == (tmp_path / "a.tsv", "0012")
    assert (settings.trait, settings.n, settings.column) == ("NO", 50_000, ("beta=B",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("studies:\n- file: a.tsv\n  file: b.tsv\n", "file is repeated"),
        ("studies:\n- file: a.tsv\n  case: 5\n", "Did you mean cases"),
        ("studies:\n- file: a.tsv\n  cases: 5\n", "study 1: .*both --cases and --controls"),
        ("studies:\n- trait: height\n", "study 1: it needs one `file`"),
        ("studies:\n\t- a.tsv\n", "not valid YAML"),
        ("", "needs a `studies` list"),
    ],
)
def test_studies_yaml_reports_invalid_content(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        build_run_config((), (), write_config(tmp_path, text), {})
