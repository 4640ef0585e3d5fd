"""Codes of the notes that the gene_test and pops stages store."""

from enum import StrEnum


class GeneNoteCode(StrEnum):
    """Values of the `code` column of the NOTES table. They are stored, so never change one."""

    NO_GENE_TESTS = "no_gene_tests"
    MISSING_GENE_CORRELATIONS = "missing_gene_correlations"
    NO_POPS = "no_pops"
    POPS_IMPORTED = "pops_imported"
    POPS_FEATURE_SOURCE = "pops_feature_source"
    POPS_FIT = "pops_fit"
    POPS_NO_HOLDOUT = "pops_no_holdout"
    POPS_ACCURACY = "pops_accuracy"
    POPS_UNINFORMATIVE = "pops_uninformative"
    POPS_NOT_CONVERGED = "pops_not_converged"
