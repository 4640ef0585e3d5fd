"""When the report is written, where, and for which studies."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError, StudiesFailedError
from locusmith.report import selection, writer
from locusmith.report.data.downsampling import downsample_points
from locusmith.report.writer import write_report
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from tests.support.cli import run_cli
from tests.support.signals import run_through_stage, write_input_table

GWAS_FILE = "simulated_trait_1.tsv.gz"


def get_modification_times(store):
    return {p.name: p.stat().st_mtime_ns for p in Path(store, "report").rglob("*.*")}


def list_reported_studies(store):
    data = "".join(path.read_text() for path in Path(store, "report/data").iterdir())
    return sorted(set(re.findall(r"study_[a-z]\b", data)))


def add_study(directory, name, set_count=1):
    positions = 10_000_000 * ord(name[-1]) % 200_000_000 + np.arange(1, set_count + 1)
    rows = {"cs": np.arange(1, set_count + 1), "chr": 1, "pos": positions, "pip": 1}
    return run_through_stage(
        "finemap", write_input_table(directory, name, rows), out=directory / "store"
    )


def test_run_writes_report_and_finemap_does_not(dataset_directory, references, tmp_path):
    gwas = write_input_table(
        tmp_path, "gwas", pd.read_table(dataset_directory / GWAS_FILE).query("chromosome == 1")
    )
    out = tmp_path / "store"
    run_cli("finemap", gwas, out=out, **references)
    assert not (out / "report").exists()
    stderr = run_cli("run", gwas, out=out, **references).stderr
    assert stderr.endswith(f"The report is {out}/report/index.html\n")
    assert (out / "report/index.html").is_file()


def test_write_report_writes_only_missing_files(store_copy):
    before = get_modification_times(store_copy)
    write_report(Store(store_copy))
    assert get_modification_times(store_copy) == before
    deleted_file = next((store_copy / "report/data").iterdir())
    content = deleted_file.read_bytes()
    deleted_file.unlink()
    write_report(Store(store_copy))
    assert {name for name, _ in get_modification_times(store_copy).items() - before.items()} == {
        deleted_file.name
    }
    assert deleted_file.read_bytes() == content


def test_study_option_deletes_data_of_other_studies(tmp_path):
    store = [add_study(tmp_path, f"study_{letter}") for letter in "abc"][-1]
    write_report(store)
    assert list_reported_studies(store.location) == ["study_a", "study_b", "study_c"]
    (user_file := Path(store.location, "report/data/mine.js")).write_text("")
    process = run_cli("report", store.location, "--study", "study_a", "--study", "study_c")
    assert "It shows 2 of the store's 3 GWAS" in process.stderr
    assert list_reported_studies(store.location) == ["study_a", "study_c"]
    assert user_file.exists()


def test_default_selection_takes_preferred_then_newest_studies(tmp_path, monkeypatch):
    store = [add_study(tmp_path, f"study_{letter}", 3) for letter in "abcd"][-1]
    monkeypatch.setattr(selection, "MAX_STUDIES", 3)
    for limit, letters in [(100, "acd"), (6, "ad"), (1, "a")]:
        monkeypatch.setattr(selection, "MAX_SIGNALS", limit)
        write_report(store, preferred=["study_a"])
        assert list_reported_studies(store.location) == [f"study_{letter}" for letter in letters]


def test_write_report_rejects_unknown_or_qtl_study(store_copy):
    before = get_modification_times(store_copy)
    for name, message in [
        ("simulated_trait", "mean simulated_trait_1"),
        ("simulated_tissue_1", "QTLs"),
    ]:
        with pytest.raises(InputError, match=message):
            write_report(Store(store_copy), studies=[name])
    assert get_modification_times(store_copy) == before


def test_write_report_does_not_overwrite_user_page(store_copy):
    (page := store_copy / "report/index.html").write_text("<p>My thesis</p>")
    with pytest.raises(InputError, match="is not Locusmith's"):
        write_report(Store(store_copy))
    assert page.read_text() == "<p>My thesis</p>"


def test_slow_writer_preserves_report_of_later_run(tmp_path, monkeypatch):
    render_page = writer.render_page

    def render_after_concurrent_write(file_index):
        monkeypatch.undo()
        write_report(add_study(tmp_path, "study_b"))
        return render_page(file_index)

    store = add_study(tmp_path, "study_a")
    monkeypatch.setattr(writer, "render_page", render_after_concurrent_write)
    assert write_report(store).shown_gwas_count == 2
    referenced_names = re.findall(
        r'"([0-9a-f]{24})"', Path(store.location, writer.PAGE_KEY).read_text()
    )
    assert {f"{name}.js" for name in referenced_names} | {"index.html"} == get_modification_times(
        store.location
    ).keys()


def test_run_writes_report_when_one_study_fails(
    dataset_directory, references, store_copy, tmp_path
):
    shutil.rmtree(store_copy / "report")
    (tmp_path / "bad.tsv").write_text("nothing\n")
    (config := tmp_path / "s.yaml").write_text(
        f"studies: [file: bad.tsv, file: {dataset_directory / GWAS_FILE}]"
    )
    with pytest.raises(StudiesFailedError):
        run(config=config, out=store_copy, **references)
    assert (store_copy / "report/index.html").is_file()


def test_s3_report_equals_local_report(dataset_directory, store, bucket, capsys):
    object_store = run(config=dataset_directory / "studies.yaml", out=bucket).results.object_store
    assert f"The report is {bucket}/report/index.html" in capsys.readouterr().err
    keys = object_store.list_objects("report/")
    assert len(keys) == len(get_modification_times(store.location))
    for key in keys:
        assert object_store.get_object(key).data == Path(store.location, key).read_bytes()


def test_downsampling_retains_peak_and_neighbour_of_every_point():
    rng = np.random.default_rng(0)
    pos, z = np.sort(rng.integers(1, 10**6, 5000)), np.abs(rng.standard_t(3, 5000))
    indices = downsample_points(pos, z, 50_000)
    is_near = (np.abs(pos[:, None] - pos[indices]) < 50_000) & (
        np.abs(z[:, None] - z[indices]) < 0.1
    )
    assert is_near.any(axis=1).all()
    assert z.argmax() in indices
    assert len(indices) < 1000
