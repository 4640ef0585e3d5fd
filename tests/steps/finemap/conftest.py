import numpy as np
import pandas as pd
import pytest

from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.simulate.association import simulate_z
from locusmith.simulate.haplotypes import SEGMENT_LENGTH_BP, simulate_segment
from tests.support.signals import run_through_stage

SAMPLE_SIZE = 50_000


@pytest.fixture(scope="session")
def segments():
    """Three unlinked 1 Mb segments, each with a cohort and an independent panel."""
    rng = np.random.default_rng(4)
    return [simulate_segment(rng, 400, 3000, 400) for _ in range(3)]


class Region:
    """`segments` at `starts` on one chromosome, with the panel written to `directory`."""

    def __init__(self, directory, segments, starts, chrom="1"):
        self.directory = directory
        self.cohort = np.concatenate([segment.cohort for segment in segments])
        self.panel = np.concatenate([segment.panel for segment in segments])
        self.ld = GenotypeLD(standardise(self.cohort))
        positions = [s.positions + start for s, start in zip(segments, starts, strict=True)]
        self.variants = pd.DataFrame(
            {"chrom": chrom, "pos": np.concatenate(positions), "effect_allele": "G"}
        ).assign(other_allele="A", rsid=[f"rs{i + 1}" for i in range(len(self.cohort))])
        self.write_panel()

    def write_panel(self, dosages=None, keep=slice(None)):
        dosages = self.panel if dosages is None else dosages
        calls = pack_dosages(dosages[keep])
        write_bed_files(self.directory / "panel", self.variants[keep], calls, dosages.shape[1])

    def find_common_variant(self, start_index):
        """Return the index of the first variant from `start_index` with a MAF above 0.2."""
        is_common = np.abs(self.cohort[start_index:].mean(axis=1) - 1) < 0.6
        return start_index + int(np.argmax(is_common))

    def simulate_study(self, effects, seed=0):
        """Return summary statistics for `effects`, a mapping of variant index to expected z."""
        true_effects = np.zeros(len(self.cohort))
        true_effects[list(effects)] = list(effects.values())
        z = simulate_z(np.random.default_rng(seed), self.ld, true_effects)
        eaf = self.cohort.mean(axis=1) / 2
        se = 1 / np.sqrt(2 * SAMPLE_SIZE * eaf * (1 - eaf))
        return self.variants.assign(beta=z * se, se=se, eaf=eaf, n=SAMPLE_SIZE)

    def run_finemap(self, study, out="store", **options):
        """Fine-map `study`, as a QTL study if it has a gene_id column, and return the store."""
        path = self.directory / "study.tsv"
        study.to_csv(path, sep="\t", index=False)
        files = ((), path) if "gene_id" in study else (path, ())
        options |= {"ld": self.directory / "panel", "out": self.directory / out}
        return run_through_stage("finemap", *files, **options)


@pytest.fixture
def make_region(segments, tmp_path):
    def make_region(segment_indices=(0,), starts=(SEGMENT_LENGTH_BP,), chrom="1"):
        return Region(tmp_path, [segments[index] for index in segment_indices], starts, chrom)

    return make_region
