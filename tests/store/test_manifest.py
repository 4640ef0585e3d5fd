"""The manifest's format version and serialised field names."""

import json

import pytest

from locusmith.store.backends.factory import open_object_store
from locusmith.store.history import write_run
from locusmith.store.manifest import MANIFEST_KEY, read_manifest, update_manifest

STUDY_JSON = {
    "study_id": "a",
    "kind": "gwas",
    "sha256": "",
    "key": "k",
    "panel_key": None,
    "recipes": {"finemap": {"settings": {}}},
    "results": {},
}


@pytest.fixture
def format_1_store(tmp_path):
    (tmp_path / MANIFEST_KEY).write_text(json.dumps({"format_version": 1, "studies": [STUDY_JSON]}))
    return open_object_store(str(tmp_path))


def test_unchanged_manifest_keeps_format_1(format_1_store):
    original = format_1_store.get_object(MANIFEST_KEY)
    assert read_manifest(format_1_store).format_version == 1
    assert update_manifest(format_1_store, lambda _: None).format_version == 1
    assert format_1_store.get_object(MANIFEST_KEY) == original


def test_first_change_upgrades_manifest_to_format_2(format_1_store):
    update_manifest(format_1_store, lambda manifest: manifest.runs.append("run"))
    stored = json.loads(format_1_store.get_object(MANIFEST_KEY).data)
    assert (stored["format_version"], stored["runs"]) == (2, ["run"])
    assert stored["studies"] == [STUDY_JSON]


def test_stage_configs_are_serialised_as_recipes(format_1_store, tmp_path):
    studies = read_manifest(format_1_store).studies
    assert studies[0].stage_configs == STUDY_JSON["recipes"]
    write_run(format_1_store, "run", studies, [], {})
    assert json.loads((tmp_path / "runs/run.json").read_text())["studies"] == [STUDY_JSON]
