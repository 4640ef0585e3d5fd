"""Stage names. The command line imports this module, so it must have no heavy imports."""

from enum import StrEnum


class StageName(StrEnum):
    """The stages in execution order. The values are stored in manifests and hashed into keys."""

    FINEMAP = "finemap"
    COLOC = "coloc"
    TWAS = "twas"
    GENE_LD = "gene_ld"
    GENE_TEST = "gene_test"
    POPS = "pops"
    SIGNAL_POPS = "signal_pops"
    BIOSAMPLES = "biosamples"
    L2G = "l2g"
    TARGETS = "targets"
    ENRICHMENT = "enrichment"
