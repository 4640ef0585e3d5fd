"""A table gives the same rows in every container."""

import bz2
import errno
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import zipfile
from compression import zstd

import pandas as pd
import pytest
from xlsxwriter import Workbook

from locusmith.errors import InputError
from locusmith.ingest.study_file import StudyFile
from locusmith_orchestrator.cli import app
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.cli import LOCUSMITH
from tests.support.studies import assert_same_effects, simulate_variants

VARIANTS = simulate_variants(30)
TEXT = VARIANTS.to_csv(sep="\t", index=False).encode()


def build_zip(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def build_workbook(**sheets):
    """Return a workbook in which each table has a title, merged cells and a footnote."""
    with Workbook(buffer := io.BytesIO()) as workbook:
        for name, table in sheets.items():
            rows = [['Table 1. "Lead"\nvariants'], [], [*table], *table.to_numpy().tolist()]
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate([*rows, [], ["* A footnote"]]):
                sheet.write_row(row_index, 1, row)
            sheet.merge_range(3, 1, 5, 1, table["chrom"][0])
        workbook.add_worksheet("Empty")
    return buffer.getvalue()


CONTAINERS = {
    "TSV.GZ": gzip.compress(TEXT),
    "TSV.BZ2": bz2.compress(TEXT),
    "tsv.ZST": zstd.compress(TEXT),
    "tsv.xz": lzma.compress(TEXT),
    "zip": build_zip(**{"a/t.tsv": TEXT, "README.txt": "x", "__MACOSX/a/._t.tsv": "x"}),
    "tsv.gz.zip": build_zip(**{"t.tsv.gz": gzip.compress(TEXT)}),
    "XLSX": build_workbook(S1=VARIANTS),
}


@pytest.mark.parametrize("suffix", CONTAINERS)
def test_container_is_read_and_its_truncation_rejected(suffix, tmp_path):
    (path := tmp_path / f"trait.{suffix}").write_bytes(CONTAINERS[suffix])
    assert_same_effects(harmonise_file(path), VARIANTS)
    assert StudyFile.from_path(path).study_id == "trait"
    path.write_bytes(CONTAINERS[suffix][:-200])
    with pytest.raises(InputError, match=path.name):
        harmonise_file(path)


def test_several_tables_require_a_selection(tmp_path):
    (path := tmp_path / "a.zip").write_bytes(build_zip(first=TEXT, second=TEXT))
    with pytest.raises(InputError, match=r"2 files \(first, second\)"):
        harmonise_file(path)
    (path := tmp_path / "a.xlsx").write_bytes(build_workbook(S1=VARIANTS[:9], S2=VARIANTS))
    for name in path, f"{path}#S3":
        with pytest.raises(InputError, match=r"its sheets are S1, S2.*'a\.xlsx#S1'"):
            harmonise_file(name)
    assert_same_effects(harmonise_file(f"{path}#S2"), VARIANTS)


def test_named_pipe_is_read(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_bytes, args=[gzip.compress(TEXT)], daemon=True).start()
    assert_same_effects(harmonise_file(path), VARIANTS)


def test_standard_input_is_read_and_text_is_utf8_in_an_ascii_locale(tmp_path):
    process = subprocess.run(
        [LOCUSMITH, "harmonise", "-", "--qtl-gene", "Aβ"],
        input=TEXT,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "TMPDIR": str(tmp_path)},
        capture_output=True,
        check=True,
    )
    actual = pd.read_table(io.BytesIO(process.stdout), dtype={"chrom": str})
    assert_same_effects(actual, VARIANTS, tolerance=1e-4)
    assert set(actual["gene_id"]) == {"Aβ"}
    assert not list(tmp_path.iterdir())


def test_full_disk_is_reported_without_a_traceback(monkeypatch, capsys):
    def fail_to_write():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "store/shard")

    monkeypatch.setattr(app, "app", fail_to_write)
    monkeypatch.setattr(app, "_configure_process", lambda: None)
    monkeypatch.setattr(sys, "argv", ["locusmith"])
    with pytest.raises(SystemExit, match="1"):
        app.main()
    assert "store/shard: No space left on device" in capsys.readouterr().err
