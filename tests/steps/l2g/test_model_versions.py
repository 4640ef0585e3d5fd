"""Model compatibility depends on names and definition versions, never on wording."""

from dataclasses import replace
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from locusmith.errors import InputError
from locusmith.evidence import EVIDENCE
from locusmith.settings.l2g import SHIPPED_MODEL
from locusmith.steps.l2g import model, training
from locusmith.steps.l2g.features import FEATURES
from locusmith.steps.l2g.model import load_model, score
from locusmith.steps.l2g.training import Tuning, train_model
from tests.support.l2g import simulate_labels

RELEASED_MODEL = Path(__file__).parents[2] / "released" / "l2g_0.1.0.json"
LABELS = simulate_labels(30).eval("twas_z = marker")


def train_small_model():
    return train_model(LABELS, ["twas_z"], tuning=Tuning(rounds=2))


@pytest.fixture(scope="module", params=["released", "trained"])
def model_text(request):
    """The released model records no versions; a newly trained model records all of them."""
    return RELEASED_MODEL.read_text() if request.param == "released" else train_small_model()


def patch_features(monkeypatch, **changes):
    features = tuple(replace(feature, **changes) for feature in FEATURES)
    for module in (model, training):
        monkeypatch.setattr(module, "FEATURES", features)


def increment_feature_versions(monkeypatch):
    patch_features(monkeypatch, version=2)


def increment_column_version(monkeypatch, column="pops"):
    monkeypatch.setitem(EVIDENCE, column, replace(EVIDENCE[column], version=2))


def increment_candidate_version(monkeypatch):
    for module in (model, training):
        monkeypatch.setattr(module, "CANDIDATE_DEFINITION_VERSION", 2)


INCREMENTS = [increment_feature_versions, increment_column_version, increment_candidate_version]


def test_load_model_ignores_reworded_definitions(model_text, monkeypatch):
    original = load_model(model_text)
    patch_features(monkeypatch, formula="reworded")
    for column, entry in EVIDENCE.items():
        monkeypatch.setitem(EVIDENCE, column, replace(entry, definition="reworded"))
    reworded = load_model(model_text)
    assert reworded.features[0].definition.startswith("reworded; dist_body: reworded")
    assert_frame_equal(score(LABELS, reworded), score(LABELS, original), check_exact=True)


@pytest.mark.parametrize("increment_version", INCREMENTS)
def test_load_model_rejects_incremented_version(model_text, increment_version, monkeypatch):
    increment_version(monkeypatch)
    with pytest.raises(InputError, match=r"model\.json .* definition version 1 .* version is 2"):
        load_model(model_text, "model.json")


@pytest.mark.parametrize("increment_version", INCREMENTS)
def test_train_model_records_current_versions(increment_version, monkeypatch):
    increment_version(monkeypatch)
    model_text = train_small_model()
    load_model(model_text)
    monkeypatch.undo()
    with pytest.raises(InputError, match="definition version 2"):
        load_model(model_text)


def test_load_model_checks_versions_only_of_used_columns(monkeypatch):
    model_text = train_small_model()
    increment_column_version(monkeypatch, "twas_z")
    load_model(SHIPPED_MODEL.read_text())
    with pytest.raises(InputError, match="column 'twas_z'"):
        load_model(model_text)


@pytest.mark.parametrize("changes", [{"name": "renamed"}, {"columns": ("dist_tss",)}])
def test_load_model_rejects_changed_feature_name_or_columns(model_text, changes, monkeypatch):
    patch_features(monkeypatch, **changes)
    with pytest.raises(InputError, match="feature 'near_body'"):
        load_model(model_text)


def test_released_model_keeps_its_scores_and_ignores_new_evidence():
    rows = simulate_labels(1).assign(signal_pops=range(8), other_signal_support=range(8))
    probabilities = score(rows, load_model(RELEASED_MODEL.read_text()))["probability"]
    assert probabilities[:4].tolist() == pytest.approx(
        [0.014484, 0.016113, 0.14389, 0.75911], rel=1e-4
    )
