"""`reference fetch --ld-windows` downloads only the windows that a study's loci need."""

import numpy as np
import pytest

from locusmith.errors import InputError
from locusmith.fetch.fetch_reference import fetch_reference
from locusmith.fetch.ld_windows import select_window_starts
from locusmith.genome.builds import Build
from locusmith.settings.reference import FetchSettings, Role
from tests.support.panels import write_ld_window
from tests.support.signals import run_through_stage, write_input_table
from tests.support.studies import replace_values, simulate_variants

MB = 10**6
OTHER_ROLES = tuple(role for role in Role if role != Role.LD)


@pytest.mark.parametrize(
    ("loci", "expected_megabases"),
    [
        ([(1, 600_000)], [0]),
        ([(MB + 1, 4 * MB + 1)], [1]),
        ([(MB, 4 * MB + 1)], [0, 1]),
        ([(1_500_000, 2_500_000), (9_100_000, 9_200_000)], [1, 9]),
        ([(3_500_001, 6_500_000), (1_500_000, 3_500_000)], [1, 2, 3, 4]),
    ],
)
def test_select_window_starts(loci, expected_megabases):
    assert select_window_starts(loci) == [MB * number + 1 for number in expected_megabases]


def test_fetch_adds_the_windows_of_each_study(server, tmp_path, capsys):
    variants = simulate_variants(120).assign(
        pos=50_123 + 99_991 * np.arange(120), z=[0.1, -0.1] * 60
    )
    variants = variants.drop(columns=["beta", "se", "p"])
    for start in range(1, 9 * MB, MB):
        members = variants[variants["pos"].between(start, start + 3 * MB)]
        path = write_ld_window(tmp_path, start, members, np.eye(len(members)))
        for file in path, path.with_suffix(".gz"):
            tag = "2" if start == 6 * MB + 1 else ""  # as in a region of long-range LD
            server.files[f"ukbb-ld/UKBB_LD/{file.name}{tag}"] = file.read_bytes()
    (sources := tmp_path / "mirror.yaml").write_text(f"hosts: {{ukbb-ld: {server.url}/ukbb-ld}}")

    def fetch_windows(name, hit_indices, build=Build.GRCH37):
        study = write_input_table(tmp_path, name, replace_values(variants, hit_indices, z=9))
        settings = FetchSettings(ld_windows=(study,), sources=sources, skip=OTHER_ROLES)
        fetch_reference(tmp_path / build, build, settings)
        return study

    first = fetch_windows("first", [20])
    second = fetch_windows("second", [70, 115])
    assert "chr7_11000001_14000001 is not published" in capsys.readouterr().err
    assert len(server.get_range_headers()) == 4
    assert sorted(path.name for path in tmp_path.glob("GRCh37/ukbb-ld/*.npz")) == [
        "chr7_1000001_4000001.npz",
        "chr7_6000001_9000001.npz",
    ]
    options = {"reference": tmp_path / "GRCh37", "build": "GRCh37", "study_build": "GRCh37"}
    store = run_through_stage("finemap", [first, second], out=tmp_path / "store", **options)
    assert "337,545 samples" in capsys.readouterr().err
    signals = store.table("signals")
    in_panel = signals[signals["mass_outside_panel"] < 0.01]
    assert sorted(in_panel["rsid"]) == variants["rsid"][[20, 70]].tolist()
    with pytest.raises(InputError, match="--build GRCh37"):
        fetch_windows("third", [20], Build.GRCH38)
