"""Cut-offs of harmonisation. Each is a heuristic unless its comment names a source.

Stored results are keyed by `locusmith.ingest.study.VERSION`: raise it after changing a value.
"""

import numpy as np

from locusmith.genome.builds import GENOME_WIDE_P
from locusmith.methods.pvalues import abs_z_from_neg_log10_p

# Significance, from the normal distribution.
SIGNIFICANT_Z = round(float(abs_z_from_neg_log10_p(-np.log10(GENOME_WIDE_P))), 4)
SUGGESTIVE_Z = 4.417  # p = 1e-5
NOMINAL_Z = 2  # p of about 0.05; below it, a rounded p does not determine z
NOMINAL_NEG_LOG10_P = 1.34  # the p of NOMINAL_Z

# Minor allele count, for a GWAS and for molecular QTLs (Mountjoy et al. 2021).
MIN_GWAS_MAC = 10
MIN_QTL_MAC = 5

# Effect columns.
MIN_ROWS_TO_INFER_FORMAT = 5
MAX_OPPOSITE_SIGN_FRACTION = 0.1  # of rows in which z and beta differ in sign
MAX_NEGATIVE_ODDS_RATIO_FRACTION = 0.1
MAX_INVALID_P_FRACTION = 0.05  # of p outside [0, 1], above which the column is ignored
MIN_UNSIGNED_Z_COUNT = 20  # small positive z, none negative, that imply |z|
# Betas are odds ratios if almost all are positive, their median is near 1 and p contradicts them.
MAX_MISSING_CODE_FRACTION = 0.01
ODDS_RATIO_MEDIAN_RANGE = (0.8, 1.25)
Z_RELATIVE_TOLERANCE = 0.2
MIN_BETA_MATCHES_P_FRACTION = 0.5
# Rounding.
MAX_EFFECT_DECIMALS = 5
MAX_EFFECT_DIGITS = 5  # significant
MAX_P_DECIMALS = 7  # with more, a list of hits such as 5e-8 would appear rounded
MIN_Z_CORRECTION = 0.1
SE_POOLING_WINDOW_BP = 1_000_000
MAX_Z_ROUNDING_ERROR = 0.25  # at |z| = 38 it changes a log Bayes factor by about 10
# z and p disagree if |z - z(p)| > absolute + relative * |z|.
P_MISMATCH_ABSOLUTE_Z = 0.2
P_MISMATCH_RELATIVE_Z = 0.1
MAX_COMPARABLE_Z = 7  # beyond it a t statistic is not a z, and many tools clamp p
P_MISMATCH_NOTE_FRACTION = 0.05
SEVERE_P_MISMATCH_RELATIVE_Z = 0.5  # genomic control or another test changes z by much less
MAX_SEVERE_P_MISMATCH_FRACTION = 0.5
MAX_Z_SCATTER = 0.15  # of a row's z(p) / |z|, relative to the median row's
MAX_SCATTERED_Z_FRACTION = 0.3
MIN_P_COMPARISON_COUNT = 10
# In any layout, p replaces a larger beta / SE at a rare variant, if they agree in the median row.
MAX_CORRECTED_MAF = 0.05
MAX_MEDIAN_Z_DIFFERENCE = 0.03  # relative

# Allele frequencies.
PERCENTAGE_VALUE_FRACTION = 0.1  # of frequencies above 1, beyond which all are percentages
MIN_FREQUENCY_COMPARISON_COUNT = 10
MIN_COMPARED_MAF = 0.05  # rarer alleles are rare in all populations, and would mask a difference
MAX_MEAN_EAF_DIFFERENCE = 0.06  # sampling alone leaves about 0.01 in a panel of 500
MAX_MAF_ERROR_RATIO = 0.7  # error if read as MAF, relative to the error if read as EAF
MAX_INVERTED_ERROR_RATIO = 0.5  # error if read as 1 - EAF, relative to the error if read as EAF
MAX_INVERTED_FRACTION = 0.25  # of SNPs; between continents about 5% appear inverted
# A SNP's EAF is inverted if it is far from the panel's EAF and near 1 - EAF.
MIN_INVERTED_EAF_DIFFERENCE = 0.4
INVERTED_EAF_TOLERANCE = 0.1
INDEL_EAF_TOLERANCE = 0.2

# The mixture of a panel's ancestries.
MIN_MIXTURE_VARIANT_COUNT = 30
FULL_N_QUANTILE = 0.98  # of N, in a meta-analysis whose cohorts tested different variants
MIN_COMPLETE_N_FRACTION = 0.9  # of the full N, for a variant to be used in the estimate
MAX_MIXTURE_FST = 0.001  # a missing ancestry with fraction f leaves about f^2 / 8
MAX_MISSING_ANCESTRY = 0.05  # of the samples in --ancestry, if frequencies cannot be compared
TYPICAL_QTL_N = 100

# Strand.
SINGLE_STRAND_FRACTION = 0.99  # of SNPs, for palindromes to be assigned to that strand too
MIN_REVERSE_STRAND_SNP_COUNT = 10
MAX_INFORMATIVE_MAF = 0.4  # of a palindrome whose frequency identifies its strand
MIN_INVERTED_PALINDROME_COUNT = 3
MIN_PALINDROME_INVERSION_RATIO = 3  # inversion rate of palindromes relative to other SNPs

# Indels and duplicates.
MAX_LEFT_SHIFT_BP = 100
DUPLICATE_Z_RELATIVE_TOLERANCE = 1e-4
DUPLICATE_Z_ABSOLUTE_TOLERANCE = 1e-6

# Sample size.
N_MISMATCH_RATIO = 2  # between the file's N and the N setting, beyond which a note is stored
# An effective N column relative to that of the pooled case counts, which is its upper bound.
EFFECTIVE_N_RATIO_RANGE = (0.7, 1.1)
MAX_IMPLIED_EFFECTIVE_N_RATIO = 1.3  # between a multiple of that column and the N that SEs imply
MAX_COHORT_COUNT = 300  # in any meta-analysis; a larger N column is always accepted
MIN_PLAUSIBLE_N = 10
SMALL_N = 50
MAX_IMPLIED_RATIO_SMALL_N = 100  # N implied by SE and frequency, relative to the N column
MAX_IMPLIED_RATIO = 2000
MIN_POSSIBLE_MAC = 0.9  # one allele copy, allowing for rounded frequencies
MAX_IMPOSSIBLE_MAC_FRACTION = 0.05

# A study is rejected if one reason excludes most of its rows, or of its significant rows.
MIN_EXCLUDED_ROW_COUNT = 20
MIN_EXCLUDED_HIT_COUNT = 10
MAX_FAILED_FRACTION = 0.9  # of rows; for a rare disease, a source may mark most as unreliable

# Content: full, truncated or top hits.
NULL_Z = 0.5  # 38% of null variants have a smaller |z|
MAX_TRUNCATED_NULL_FRACTION = 0.005
MIN_ROWS_TO_INFER_CONTENT = 20
MAX_HIT_LIST_ROWS = 200_000
MIN_HIT_LIST_SUGGESTIVE_FRACTION = 0.2
MIN_HIT_LIST_UNSIGNED_FRACTION = 0.5
HIT_NEIGHBOUR_WINDOW_BP = 250_000
MAX_HIT_NEIGHBOUR_COUNT = 5

# Genomic inflation.
MIN_GENOME_WIDE_ROWS = 10_000
MIN_GENOME_WIDE_CHROMOSOMES = 3

# Fraction of --known-hits with the same sign in the study.
MIN_KNOWN_HIT_COUNT = 3
SIGN_REJECTION_FRACTION = 0.2
SIGN_CONFIRMATION_FRACTION = 0.8

# Genome build.
MIN_POSITIONED_FRACTION = 0.5  # of rows; below it, the file is identified by rsID
PANEL_COVERAGE_WINDOW_BP = 50_000
MIN_SITE_COUNT = 20
MIN_OVERLAP_FRACTION = 0.01  # of positions, in the smaller of the study and the panel
MIN_EXPECTED_OVERLAP_COUNT = 2
STRONG_OVERLAP_FRACTION = 0.2
CONCLUSIVE_SAMPLE_OVERLAP_FRACTION = 0.5
# By chance, alleles agree at about 40% of shared positions.
MIN_ALLELE_AGREEMENT_FRACTION = 0.7
STRONG_ALLELE_AGREEMENT_FRACTION = 0.8
MIN_RSID_MATCH_COUNT = 3
MIN_RSID_SAME_POSITION_FRACTION = 0.5
MIN_CONSTANT_OFFSET_FRACTION = 0.9
