"""Read Ensembl Variant Effect Predictor output: tabular, JSON, or VCF with CSQ."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.evidence import GENE_FLANK_BP
from locusmith.formats.tabular.blocks import read_blocks
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile
from locusmith.genome.consequences import SEVERITY
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes

_FIELDS = ["chrom", "start", "end", "allele", "gene", "terms", "distance", "polyphen"]
_REQUIRED_COLUMNS = ["Location", "Allele", "Gene", "Consequence"]
_Record = tuple[Any, ...]


def read_vep(path: Path) -> pd.DataFrame:
    """Return chrom, start, end, allele, gene, and the most severe consequence and polyphen.

    Severity is taken over a gene's transcripts. A SNP has start = end and its alternate `allele`.
    Other variants have no `allele`, and span both possible positions: with and without the
    preceding base.
    """
    lines = _iter_numbered_lines(path)
    first_line = next(lines, (1, ""))
    if first_line[1].startswith("["):  # the REST API returns one multi-line array
        first_line = first_line[0], "".join(line for _, line in chain([first_line], lines))
    if first_line[1].startswith(("{", "[", "##fileformat=VCF")):
        parse = _iter_vcf_records if first_line[1].startswith("#") else _iter_json_records
        rows = pd.DataFrame(parse(path, chain([first_line], lines)), columns=_FIELDS)
    else:
        rows = _read_table(path)
    # With --distance, VEP reports upstream and downstream genes beyond the flank used here.
    rows = rows[~(pd.to_numeric(rows["distance"], errors="coerce") > GENE_FLANK_BP)]
    rows = rows.assign(chrom=decode_chromosomes(encode_chromosomes(rows["chrom"])))
    rows = rows.dropna(subset=["chrom", "gene", "terms"])
    allele = rows["allele"].astype("str").str.upper()
    is_snp = (rows["start"] == rows["end"]) & allele.isin([*"ACGT"])
    pos = rows[["start", "end"]].min(axis=1).astype(int)
    most_severe_terms = {terms: _find_most_severe_term(terms) for terms in rows["terms"].unique()}
    rows = rows.assign(
        start=pos - ~is_snp,
        end=pos,
        allele=allele.where(is_snp),
        consequence=rows["terms"].map(most_severe_terms),
        # A number, or probably_damaging(0.999).
        polyphen=rows["polyphen"].astype("str").str.extract(r"(\d[\d.e-]*)")[0].astype(float),
    ).sort_values("consequence", key=lambda terms: terms.map(SEVERITY), kind="stable")
    groups = rows.groupby(_FIELDS[:5], dropna=False, as_index=False)
    return groups.agg({"consequence": "first", "polyphen": "max"})


def _find_most_severe_term(terms: str) -> str:
    canonical_terms = {term.lower(): term for term in SEVERITY}
    parsed_terms = [canonical_terms.get(term.lower(), term) for term in re.split("[,&] ?", terms)]
    return min(parsed_terms, key=lambda term: SEVERITY.get(term, len(SEVERITY)))


def _iter_numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    for block in read_blocks(path):
        numbered = enumerate(block.data.decode(errors="replace").split("\n"), block.first_line)
        yield from ((line_number, line.strip()) for line_number, line in numbered if line.strip())


def _read_table(path: Path) -> pd.DataFrame:
    """Read tabular output. DISTANCE and PolyPhen are in Extra, or in columns with --tab."""
    table = TableFile(path, _REQUIRED_COLUMNS)
    header = {normalise_column_name(name) for name in table.names}
    optional = [
        name for name in ("Extra", "DISTANCE", "PolyPhen") if normalise_column_name(name) in header
    ]
    rows = table.read(dict.fromkeys([*_REQUIRED_COLUMNS, *optional], pa.string()))
    location = rows["Location"].str.extract(r"^([^:]+):(\d+)(?:-(\d+))?$")
    if (is_invalid := location[0].isna()).any():
        raise InputError(
            f"{path}: Location {rows['Location'][is_invalid].iloc[0]!r} is not chrom:pos."
        )
    for name in {"DISTANCE", "PolyPhen"} - set(optional):
        extra = rows.get("Extra", pd.Series(index=rows.index, dtype="str"))
        rows[name] = extra.str.extract(rf"(?:^|;){name}=([^;]+)")[0]
    rows = rows.assign(
        chrom=location[0],
        start=location[1].astype(int),
        end=location[2].fillna(location[1]).astype(int),
        Gene=rows["Gene"].where(rows["Gene"] != "-"),
    )
    names = ["chrom", "start", "end", "Allele", "Gene", "Consequence", "DISTANCE", "PolyPhen"]
    return rows[names].set_axis(_FIELDS, axis=1)


def _iter_json_records(path: Path, lines: Iterator[tuple[int, str]]) -> Iterator[_Record]:
    for line_number, line in lines:
        try:
            document = json.loads(line)
            for variant in document if isinstance(document, list) else [document]:
                site = str(variant["seq_region_name"]), int(variant["start"]), int(variant["end"])
                for effect in variant.get("transcript_consequences", []):
                    terms = ",".join(effect["consequence_terms"])
                    details = effect.get("distance"), effect.get("polyphen_score")
                    yield *site, effect["variant_allele"], effect.get("gene_id"), terms, *details
        except ValueError, LookupError, TypeError:
            raise InputError(f"{path}, line {line_number}: not variants in VEP's JSON.") from None


def _iter_vcf_records(path: Path, lines: Iterator[tuple[int, str]]) -> Iterator[_Record]:
    info_key, names = "", list[str]()
    for line_number, line in lines:
        if match := re.match(r'##INFO=<ID=(\w+),.*Ensembl VEP. Format: ([^"]+)', line):
            info_key, names = match[1], match[2].split("|")
        if line.startswith("#"):
            continue
        if not {"Allele", "Gene", "Consequence"} <= set(names):
            raise InputError(f"{path}: its header has no VEP field with Allele, Gene, Consequence.")
        fields = line.split("\t", 8)
        if len(fields) < 8 or not fields[1].isdecimal():
            raise InputError(
                f"{path}, line {line_number}: not a VCF row of eight tab-separated fields."
            )
        chrom, pos, _, ref, alts, _, _, info = fields[:8]
        effects = re.search(rf"(?:^|;){info_key}=([^;]+)", info)
        for text in effects[1].split(",") if effects else []:
            effect = {
                name: value for name, value in zip(names, text.split("|"), strict=False) if value
            }
            # VEP trims the base that an indel's alleles have in common, so it can resemble a SNP.
            is_snp = len(ref) == 1 and effect.get("Allele") in alts.split(",")
            annotations = map(effect.get, ("Gene", "Consequence", "DISTANCE", "PolyPhen"))
            yield chrom, int(pos), int(pos), effect["Allele"] if is_snp else None, *annotations
