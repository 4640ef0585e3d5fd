"""Indexing of simulated panels of several sizes and formats, compared with PLINK 1.9's --freq.

    python -m benchmarks.panels DIRECTORY [--plink PATH] [--size VARIANTS SAMPLES]...
        [--format F]...

The timed process hashes the files, indexes them into an empty store and imports one region.
PLINK reads the variants and counts their alleles, and the frequencies must agree.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.timing import time_process
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.builds import Build
from locusmith.genome.genotypes import pack_dosages
from locusmith.settings.reference import ReferenceInputs
from locusmith.store.backends.factory import open_object_store
from locusmith.store.tables.reference import PANEL_VARIANTS
from locusmith.store.transaction import StoreTransaction
from locusmith_orchestrator.inputs.references import References

TEMPLATE_ROWS = 1000  # distinct rows of calls, which the panel repeats


def simulate_panel(prefix: Path, n_variants: int, n_samples: int) -> None:
    rng = np.random.default_rng(0)
    dosages = rng.binomial(
        2, rng.uniform(0.02, 0.5, (TEMPLATE_ROWS, 1)), (TEMPLATE_ROWS, n_samples)
    )
    calls = pack_dosages(np.where(rng.random(dosages.shape) < 0.01, -1, dosages))
    chrom, chromosome_index = np.divmod(np.arange(n_variants), -(-n_variants // 22))
    variants = pd.DataFrame(
        {
            "chrom": chrom + 1,
            "rsid": "rs" + pd.Series(rng.integers(1, 10**9, n_variants)).astype("str"),
            "pos": 100 * chromosome_index + rng.integers(1, 100, n_variants),
            "effect_allele": pd.Series(["A", "T"] * 5 + ["CAG"])
            .sample(n_variants, replace=True, random_state=rng)
            .array,
            "other_allele": pd.array(["C", "G"]).take(rng.integers(0, 2, n_variants)),
        }
    )
    write_bed_files(prefix, variants, calls[:0], n_samples)
    with prefix.with_suffix(".bed").open("ab") as bed:
        for start in range(0, n_variants, TEMPLATE_ROWS):
            bed.write(calls[rng.permutation(min(TEMPLATE_ROWS, n_variants - start))].tobytes())


def index_panel(panel: Path, store: str) -> tuple[StoreTransaction, str]:
    transaction = StoreTransaction(open_object_store(store), "benchmark")
    references = References(transaction, ReferenceInputs(ld=panel, build=Build.GRCH38))
    region = {"chrom": "1", "first_panel_row": 0, "last_panel_row": 999}
    for import_chunk in references.plan_genotype_imports(references.panel_key, [region]).values():
        import_chunk()
    transaction.save_checkpoint(force=True)
    return transaction, references.panel_key


def measure_indexing(
    directory: Path, size: list[int], formats: list[str], plink: str | None
) -> None:
    prefix = directory / "panel"
    self_command = [sys.executable, "-m", "benchmarks.panels"]
    # A child starts with its parent's peak memory, so the parent never loads a panel.
    subprocess.run([*self_command, prefix, "--simulate", "--size", *map(str, size)], check=True)
    peer = [f"{plink}", "--silent", "--threads", "1", "--keep-allele-order", "--out", f"{prefix}"]
    for suffix in formats:
        panel, store = f"{prefix}.{suffix}", f"{directory}/store.{suffix}"
        if suffix == "vcf.gz":
            subprocess.run([*peer, "--bfile", prefix, "--recode", "vcf-iid", "bgz"], check=True)
        line = f"{size[0]:,} variants, {size[1]:,} samples, {suffix}"
        for label in ("first run", "again"):
            line += f"; {label}: {time_process([*self_command, panel, '--store', store])[1]}"
        if plink:
            source = ["--bfile", prefix] if suffix == "bed" else ["--vcf", panel]
            line += f"; PLINK: {time_process([*peer, *source, '--freq'])[1]}"
            transaction, key = index_panel(Path(panel), store)
            locusmith_eaf = transaction.results.read_frame(PANEL_VARIANTS, [key], chroms=["1"])[
                "eaf"
            ]
            plink_eaf = pd.read_csv(f"{prefix}.frq", sep=r"\s+", nrows=len(locusmith_eaf))["MAF"]
            np.testing.assert_allclose(locusmith_eaf, plink_eaf, atol=1e-4)
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("path", type=Path)
    parser.add_argument("--plink", help="Needed for vcf.gz, which it writes.")
    parser.add_argument("--size", nargs=2, type=int, action="append")
    parser.add_argument("--format", choices=["bed", "vcf.gz"], action="append")
    parser.add_argument("--store", help=argparse.SUPPRESS)
    parser.add_argument("--simulate", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.store:
        index_panel(args.path, args.store)
    elif args.simulate:
        simulate_panel(args.path, *args.size[0])
    else:
        for size in args.size or [[1_000_000, 500], [1_000_000, 10_000], [10_000_000, 500]]:
            with tempfile.TemporaryDirectory(dir=args.path) as temporary_directory:
                measure_indexing(
                    Path(temporary_directory), size, args.format or ["bed"], args.plink
                )
