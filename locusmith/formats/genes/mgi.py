"""Read MGI's report of the phenotypes of human genes' mouse orthologues."""

import re
from collections import defaultdict
from pathlib import Path

from locusmith.errors import InputError
from locusmith.formats.tabular.line_lists import read_lines

# The columns have changed over time, but the human symbol and its Entrez id have stayed first.
_HUMAN_GENE = re.compile(r"([^\s,;]+)[\s,;]+\d+\b")


def is_mgi_report(path: Path) -> bool:
    """Return whether `path` has a .rpt suffix."""
    return ".rpt" in (suffix.lower() for suffix in path.suffixes)


def read_phenotypes(path: Path) -> dict[str, set[str]]:
    """Return the human gene symbols annotated to each phenotype in `path`."""
    members: dict[str, set[str]] = defaultdict(set)
    for line in read_lines(path):
        if gene := _HUMAN_GENE.match(line):
            for phenotype in re.findall(r"MP:\d{7}", line):
                members[f"mouse phenotype {phenotype}"].add(gene[1])
    if not members:
        raise InputError(
            f"{path}: the report has no phenotypes of human genes. Pass MGI's "
            "HMD_HumanPhenotype.rpt."
        )
    return members
