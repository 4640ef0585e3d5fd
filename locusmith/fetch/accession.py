"""GWAS Catalog accessions. Separate from `gwas_catalog` so that matching one imports nothing."""

import re

ACCESSION_PATTERN = re.compile(r"GCST(\d{6}|\d{8})", re.IGNORECASE)
