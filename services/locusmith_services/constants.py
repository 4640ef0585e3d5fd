"""Constants of the service API. This module has no imports, so that `--help` stays fast."""

SERVICES = ("finemap", "coloc", "genes", "l2g")
# The numeric fields of a Study message, which match the columns of `locusmith harmonise`.
STUDY_COLUMNS = ["beta", "se", "z", "eaf", "n"]
MISSING_DOSAGE = 3  # in Panel.dosages
