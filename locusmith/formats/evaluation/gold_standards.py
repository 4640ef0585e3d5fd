"""Read causal genes at known signals, from Open Targets' gold standards or a generic table."""

import json
from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.tabular.column_aliases import (
    CHROM_ALIASES,
    GENE_ALIASES,
    AliasedTable,
    encode_categories,
)
from locusmith.formats.tabular.line_lists import read_lines
from locusmith.genome.builds import Build
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.settings.evaluate import Confidence

CONFIDENCE_LEVELS = {str(confidence): level for level, confidence in enumerate(Confidence, 1)}
_TRAIT_FIELDS = {
    "study": "association_info.otg_id study_id study",
    "accession": "association_info.gwas_catalog_id",
    "ontology": "trait_info.ontology trait_ids trait_id efo_id efo",
    "trait": "trait phenotype",
}
_VARIANT_ID = r"^(?P<chrom>[^_:]+)[_:-](?P<pos>\d+)(?:$|[_:-])"


def read_gold_standards(path: Path, build: Build) -> pd.DataFrame:
    """Return the gold standards in `path`, with positions on `build`.

    Columns are `gene`, `confidence` (1 to 3), `traits` (joined by semicolons), and the nullable
    `signal_id`, `rsid`, `chrom` and `pos`.
    """
    locus = f"sentinel_variant.locus_{build}"
    fields = _TRAIT_FIELDS | {
        "gene": f"gold_standard_info.gene_id {GENE_ALIASES}",
        "confidence": "gold_standard_info.highest_confidence confidence",
        "signal_id": "signal_id",
        "variant": "variant_id lead_variant_id variant lead_variant snp",
        "rsid": "sentinel_variant.rsid rsid snp lead_variant variant variant_id",
        "chrom": f"{locus}.chromosome {CHROM_ALIASES}",
        "pos": f"{locus}.position pos_{build} pos position bp",
    }
    if next(filter(str.strip, read_lines(path)), "").lstrip().startswith(("{", "[")):
        standards = _read_json(path, fields)
    else:
        table = AliasedTable(path, fields)
        table.require_fields("gene")
        standards = table.read(["pos"])
    provided_fields = standards.columns
    standards = standards.reindex(columns=list(fields)).astype(
        dict.fromkeys(fields, "str") | {"pos": float}
    )
    parsed_sites = standards["variant"].str.extract(_VARIANT_ID).astype({"pos": float})
    standards[["chrom", "pos"]] = standards[["chrom", "pos"]].fillna(parsed_sites)
    standards["chrom"] = decode_chromosomes(encode_chromosomes(standards["chrom"]))
    if standards[["signal_id", "rsid", "pos"]].isna().all(axis=None):
        raise InputError(
            f"{path}: none of its {len(standards):,} rows has a signal_id, an rsid, a variant_id "
            "or a "
            f"position on {build}, which is the store's build."
        )
    levels = encode_categories(
        path, standards["confidence"], CONFIDENCE_LEVELS, "a confidence of high, medium or low"
    )
    traits = standards["study"].str.cat(standards[list(_TRAIT_FIELDS)[1:]], sep=";", na_rep="")
    return standards[["gene", "signal_id", "rsid", "chrom", "pos"]].assign(
        # If the file has a confidence column, a row without a value gets the lowest level.
        confidence=levels.fillna(1 if "confidence" in provided_fields else len(CONFIDENCE_LEVELS)),
        traits=traits.str.strip(";").replace("", None),
    )


def _read_json(path: Path, fields: dict[str, str]) -> pd.DataFrame:
    """Read a JSON array of records, or JSON Lines."""
    text, records, offset = "\n".join(read_lines(path)).strip(), [], 0
    decoder = json.JSONDecoder()
    try:
        while offset < len(text):
            value, offset = decoder.raw_decode(text, offset)
            records += value if isinstance(value, list) else [value]
            while text[offset : offset + 1].isspace():
                offset += 1
        flattened = pd.json_normalize(records)
        rows = pd.DataFrame(
            {
                field: flattened[matches[0]].map(_format_value, na_action="ignore")
                for field, names in fields.items()
                if (matches := [name for name in names.split() if name in flattened])
            }
        )
        return rows.assign(
            gene=rows["gene"], pos=pd.to_numeric(rows["pos"]) if "pos" in rows else None
        )
    except KeyError:
        raise InputError(f"{path}: its records have no gold_standard_info.gene_id.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not Open Targets' gold standards in JSON: {error}") from None


def _format_value(value: object) -> str:
    return ";".join(map(str, value)) if isinstance(value, list) else str(value)
