"""Several ancestries or cohorts: population structure, mixed LD and meta-analysis."""
