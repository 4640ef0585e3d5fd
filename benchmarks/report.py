"""The cost of writing and browsing the report, for a simulated dataset.

    python -m benchmarks.report one DIRECTORY        a run of one locus, then the same run again
    python -m benchmarks.report many DIRECTORY       about 1,000 signals in one study

The dataset and its store are cached in DIRECTORY.
"""

import shutil
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.support.timing import LOCUSMITH, time_call, time_process
from locusmith.report.writer import write_report
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from tests.support.browser import CHROMIUM_ARGUMENTS, ReportTab

ONE_LOCUS = SimulationSettings(chromosomes=1, megabases=4, variants_per_mb=2000, loci=1, tissues=1)
MANY_LOCI = SimulationSettings(
    chromosomes=22, megabases=120, variants_per_mb=500, loci=800, tissues=1
)


def prepare_config(settings: SimulationSettings, directory: Path) -> Path:
    if not (directory / "studies.yaml").exists():
        write_dataset(settings, directory)
    return directory / "studies.yaml"


def measure_writing(store: Store) -> None:
    directory = Path(store.location, "report")
    shutil.rmtree(directory, ignore_errors=True)
    print("writing the report:", time_call(lambda: write_report(store))[1])
    print("finding it unchanged:", time_call(lambda: write_report(store))[1])
    sizes = [path.stat().st_size for path in directory.rglob("*.*")]
    print(f"{len(sizes)} files, {sum(sizes) / 1e6:.1f} MB, the largest {max(sizes) / 1e6:.1f} MB")


def measure_one_locus(directory: Path) -> None:
    shutil.rmtree(directory / "store", ignore_errors=True)
    command = [
        LOCUSMITH,
        "run",
        "--config",
        prepare_config(ONE_LOCUS, directory),
        "--out",
        directory / "store",
    ]
    costs = [time_process(command)[1] for _ in range(2)]
    print(f"a complete run: {costs[0]}\nrepeated: {costs[1]}")
    measure_writing(Store(directory / "store"))


def measure_many_loci(directory: Path) -> None:
    store = run(config=prepare_config(MANY_LOCI, directory), out=directory / "store")
    signals = store.table("signals").query("gene_id.isna()")
    print(f"{len(signals):,} signals")
    measure_writing(store)
    first, last = signals.iloc[0], signals.iloc[-1]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS
        )
        tab = ReportTab(browser.new_page())
        header = tab.get_section("Signals").get_by_role("button", name="Probability")
        for name, action in {
            "opening the report": lambda: tab.open_page(store.location),
            "sorting the signals": header.click,
            "opening a signal": lambda: tab.open_page(store.location, signal=first["signal_id"]),
            "the first search": lambda: tab.submit_search(last["rsid"]),
            "another search": lambda: tab.submit_search(first["rsid"]),
        }.items():
            start = time.perf_counter()
            action()
            print(f"{name}: {time.perf_counter() - start:.2f} s")
        assert not tab.errors, tab.errors


if __name__ == "__main__":
    benchmarks = {"one": measure_one_locus, "many": measure_many_loci}
    benchmarks[sys.argv[1]](Path(sys.argv[2]).resolve())
