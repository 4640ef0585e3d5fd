"""Fine-mapping of a simulated polygenic trait in three ancestries, with panels of 500 each.

taskset -c 0 python -m benchmarks.ancestries CACHE_DIRECTORY [--seed 2] [--scenario joint]

On one CPU the run stays in this process, so its CPU time is complete.
"""

import argparse
import json
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.coalescent import Genotypes, load_genotypes
from benchmarks.support.polygenic_traits import (
    SAMPLE_SIZES,
    STRONG_ABS_Z,
    Trait,
    build_study,
    label_variants,
    simulate_trait,
    write_panel,
)
from locusmith.store.reader import Store
from locusmith_orchestrator.api import run_studies
from locusmith_orchestrator.stages.names import StageName

PANEL_SIZE = 500
SCENARIOS = (
    "EUR",
    "meta",
    "meta, EUR panel",
    "meta, no AFR panel",
    "meta, gaps",
    "joint",
    "joint, gaps",
    "admixed",
)
_PANELS = {"EUR": ["EUR"], "meta, EUR panel": ["EUR"], "meta, no AFR panel": ["EUR", "EAS"]}
_ADMIXED_SIZES = {"AFR": 2400, "EUR": 600}
_GAP_FRACTION = 0.2  # of the variants of EAS and of AFR, as if from other arrays


def compute_meta_analysis(cohorts: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(cohorts)
    rows = rows.assign(weight=rows["se"] ** -2, eaf=rows["eaf"] * rows["n"])
    rows["beta"] *= rows["weight"]
    groups = rows.groupby(["chrom", "pos", "rsid", "effect_allele", "other_allele"])
    sums = groups[["weight", "beta", "eaf", "n"]].sum().reset_index()
    return sums.assign(
        beta=sums["beta"] / sums["weight"], se=sums["weight"] ** -0.5, eaf=sums["eaf"] / sums["n"]
    ).drop(columns="weight")


def admix_genotypes(genotypes: Genotypes) -> Genotypes:
    """Return a cohort with the LD of recent admixture, as the only ancestry of the simulation.

    Each haplotype has its own ancestry, so frequency differences add half of the covariance that
    they add between pooled individuals. The dosages are not integers.
    """
    parts = [genotypes.cohorts[name][:, :size] for name, size in _ADMIXED_SIZES.items()]
    dosages = np.hstack(parts, dtype=np.float32)
    mean = dosages.mean(axis=1, keepdims=True)
    for part in np.split(dosages, [parts[0].shape[1]], axis=1):
        part -= (1 - 0.5**0.5) * (part.mean(axis=1, keepdims=True) - mean)
    # A negative dosage would be a missing call. Shrinking changes neither r nor the frequency.
    dosages *= 0.4
    dosages += 0.6 * mean
    return Genotypes(genotypes.positions, {"EUR": dosages}, {})


class Inputs:
    """Writes the files of each scenario to `directory`, unless they are already there."""

    def __init__(self, genotypes: Genotypes, seed: int, directory: Path) -> None:
        self._genotypes, self._seed, self._directory = genotypes, seed, directory

    def write_scenario(self, scenario: str) -> tuple[Trait, dict]:
        """Return the trait of `scenario` and the content of its studies.yaml."""
        if scenario == "admixed":
            trait = simulate_trait(
                admix_genotypes(self._genotypes), np.random.default_rng(self._seed)
            )
            study = {"file": self._write_study("admixed", build_study(trait))}
            return trait, {"studies": [study], **self._write_panel(*SAMPLE_SIZES)}
        cohorts = {name: build_study(self._trait, name) for name in SAMPLE_SIZES}
        if scenario.endswith("gaps"):
            for index, name in enumerate(("EAS", "AFR")):
                draws = np.random.default_rng(index).random(len(cohorts[name]))
                cohorts[name] = cohorts[name][draws > _GAP_FRACTION]
        if scenario.startswith("joint"):
            entries = [
                {"file": self._write_study(name, cohort), "ld": self._write_panel(name)["ld"]}
                for name, cohort in cohorts.items()
            ]
            return self._trait, {"studies": [{"cohorts": entries}]}
        study = cohorts["EUR"] if scenario == "EUR" else compute_meta_analysis([*cohorts.values()])
        names = _PANELS.get(scenario, SAMPLE_SIZES)
        entry = {"file": self._write_study("study", study)}
        return self._trait, {"studies": [entry], **self._write_panel(*names)}

    @cached_property
    def _trait(self) -> Trait:
        rng = np.random.default_rng(self._seed)
        return simulate_trait(self._genotypes, rng, ancestries=tuple(SAMPLE_SIZES))

    def _write_study(self, name: str, study: pd.DataFrame) -> Path:
        study.to_parquet(path := self._directory / f"{name}.parquet")
        return path

    def _write_panel(self, *names: str) -> dict[str, Path]:
        prefix = self._directory / "_".join(names)
        if not (samples_path := prefix.with_suffix(".samples")).exists():
            dosages = np.hstack([self._genotypes.panels[name][:, :PANEL_SIZE] for name in names])
            write_panel(prefix, self._genotypes.positions, dosages)
            ids = pd.read_csv(prefix.with_suffix(".fam"), sep=r"\s+", header=None)[1]
            samples = pd.DataFrame({"sample": ids, "pop": np.repeat(names, PANEL_SIZE)})
            samples.to_csv(samples_path, sep="\t", index=False)
        return {"ld": prefix, "panel_samples": samples_path}


def score_store(store: Store, trait: Trait) -> dict[str, object]:
    """Return the coverage of the 95% sets, and the power for strong causal variants."""
    variants = label_variants(trait, store.table("credible_sets"))
    members = variants[variants["in_95"]]
    is_covered = members.groupby("signal_id")["effect"].any()
    strong = members[members["effect"].abs() > STRONG_ABS_Z]
    confident = variants[variants["pip"] > 0.9].drop_duplicates("variant_id")
    study = store.table("studies").iloc[0]
    return {
        "sets": len(is_covered),
        "coverage": round(is_covered.mean(), 3),
        "power": round(
            strong["variant_id"].nunique() / (abs(trait.effects) > STRONG_ABS_Z).sum(), 3
        ),
        "median set": members.groupby("signal_id").size().median(),
        "causal over PIP 0.9": f"{(confident['effect'] != 0).sum()} of {len(confident)}",
        "ld_mixture": study["ld_mixture"],
        "check": study["ld_mixture_check"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("--seed", type=int, default=2, help="constants were set on seed 1")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS)
    arguments = parser.parse_args()
    genotypes = load_genotypes(arguments.seed, arguments.cache_directory)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        inputs = Inputs(genotypes, arguments.seed, directory)
        for index, scenario in enumerate(arguments.scenario or SCENARIOS):
            trait, config = inputs.write_scenario(scenario)
            (path := directory / "studies.yaml").write_text(json.dumps(config, default=str))
            options = {"build": "GRCh38", "out": directory / f"store{index}"}
            start = time.process_time()
            store = run_studies((), (), path, options, [StageName.FINEMAP])
            seconds = round(time.process_time() - start, 1)
            print(scenario, json.dumps(score_store(store, trait) | {"CPU s": seconds}), flush=True)


if __name__ == "__main__":
    main()
