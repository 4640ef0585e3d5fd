"""Read study metadata from a GWAS-SSF meta.yaml, a GWAS-VCF header or daner column names."""

import re
from pathlib import Path
from typing import Any

from locusmith.errors import InputError
from locusmith.formats.layouts import GWAS_VCF
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.formats.studies.gwas_catalog import format_ancestry
from locusmith.formats.tabular.numbers import MISSING_VALUES
from locusmith.formats.yaml_file import read_yaml
from locusmith.genome.builds import Build, infer_build_from_lengths

_BUILDS = {"grch37": Build.GRCH37, "hg19": Build.GRCH37}
_BUILDS |= {"grch38": Build.GRCH38, "hg38": Build.GRCH38}


def read_metadata(mapping: ColumnMap) -> dict[str, Any]:
    """Return the study settings that the file of `mapping` or its meta.yaml provides."""
    settings: dict[str, Any] = {"study_build": mapping.build}
    if mapping.layout is GWAS_VCF:
        settings |= _parse_vcf_header(mapping.table.preamble, mapping.columns["sample"])
    daner = re.search(r"FRQ_A_(\d+) .*FRQ_U_(\d+)", " ".join(mapping.table.names), re.IGNORECASE)
    if daner:
        settings |= {"cases": int(daner[1]), "controls": int(daner[2])}
    path = mapping.table.path
    for name in (path.name, path.stem):
        if (metadata_path := path.with_name(f"{name}-meta.yaml")).is_file():
            settings |= _drop_empty_values(_read_ssf_metadata(metadata_path))
            break
    return _drop_empty_values(settings)


def _parse_vcf_header(lines: list[str], sample: str) -> dict[str, Any]:
    header = "\n".join(lines)
    lengths = re.findall(r"^##contig=.*length=(\d+)", header, re.MULTILINE)
    line = re.search(rf'^##(SAMPLE|trait)=<ID="?{re.escape(sample)}"?,.*', header, re.MULTILINE)
    if header.count("##trait=") == 1:  # its ID may be an ontology term
        line = line or re.search("##trait=.*", header)
    counts = re.findall(r'Total(Cases|Controls|Samples)="?(\d+)', line[0] if line else "")
    sizes = {name.lower(): int(count) for name, count in counts}
    total = sizes.pop("samples", 0)
    if not sizes.get("cases"):
        # Before version 1.2, a continuous trait's N is in TotalControls.
        sizes = {"n": total or sizes.get("controls", 0)}
    elif total > sizes["cases"]:
        sizes.setdefault("controls", total - sizes["cases"])
    return sizes | {"study_build": infer_build_from_lengths(map(int, lengths))}


def _read_ssf_metadata(path: Path) -> dict[str, Any]:
    metadata = read_yaml(path)
    try:
        samples = metadata.get("samples") or []
        n, cases, controls = (
            [_parse_count(sample.get(key)) for sample in samples]
            for key in ("sample_size", "case_count", "control_count")
        )
        categories = [
            ",".join(
                _to_list(sample.get("sample_ancestry_category") or sample.get("sample_ancestry"))
            )
            for sample in samples
        ]
        has_case_counts = all(cases) and all(controls)
        return {
            "trait": ", ".join(_to_list(metadata.get("trait_description"))),
            "trait_ids": tuple(_to_list(metadata.get("ontology_mapping"))),
            "study_build": _BUILDS.get(metadata.get("genome_assembly", "").lower()),
            "zero_based": metadata.get("coordinate_system") == "0-based",
            "ancestry": format_ancestry(zip(categories, n, strict=True)),
            **(
                {"cases": sum(cases), "controls": sum(controls)}
                if has_case_counts
                else {"n": sum(n)}
            ),
        }
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not GWAS-SSF metadata: {error}") from None


def _parse_count(value: str | None) -> int:
    return 0 if value in (None, "~", *MISSING_VALUES) else int(value or 0)


def _to_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _drop_empty_values(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}
