"""Studies with one file for each cohort: their checks, meta-analysis and common panel."""
