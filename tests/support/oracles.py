"""Loading of the genotypes from which the reference tools' results were computed."""

import pandas as pd

from locusmith.formats.genotypes.plink import BedFiles
from locusmith.genome.genotypes import unpack_calls
from locusmith.methods.ld import GenotypeLD, standardise


def load_oracle_ld(oracle_directory, rsids, panel="chr20_eur503"):
    """Return the `GenotypeLD` of `rsids` in `panel`, in that order."""
    files = BedFiles(oracle_directory / "genotypes" / f"{panel}.bed")
    variants = files.read_variants()
    calls = files.read_all_calls(len(variants))[pd.Index(variants["rsid"]).get_indexer(rsids)]
    return GenotypeLD(standardise(unpack_calls(calls, files.count_samples())))
