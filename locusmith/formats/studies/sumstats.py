"""Read summary statistics and top hits in any layout, as batches of canonical fields."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from locusmith.errors import InputError
from locusmith.formats.layouts import GWAS_CATALOG, GWAS_VCF, TEXT_FIELDS, Layout
from locusmith.formats.studies.cells import extract_allele, extract_number, parse_reference
from locusmith.formats.studies.column_inference import ALLELE_PAIRS, FREQUENCY_FIELDS, ID_FIELDS
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.formats.studies.column_names import VARIANT_ID_PATTERN
from locusmith.formats.studies.gwas_catalog import read_associations
from locusmith.formats.studies.gwas_vcf import unpack_sample
from locusmith.formats.studies.hm_codes import find_unswapped_fields, swap_effects
from locusmith.formats.tabular.block_parser import as_array
from locusmith.formats.tabular.numbers import parse_floats
from locusmith.formats.tabular.reader import TableFile

# Columns by field. Every form of p becomes `neg_log10_p`. Chromosome names are not normalised.
# `failed` and `is_non_additive` are masks.
type Batch = dict[str, pa.Array]

# Heuristic: ids fill missing positions only if this fraction of them match the position column.
_MIN_POSITION_AGREEMENT = 0.5
_FALSE_VALUES = pa.array(["0", "0.0", "false", "f", "no", "n"])
_PASSED_VALUES = pa.array([*_FALSE_VALUES.to_pylist(), "pass", "passed", "ok", "-"])
_NULL_STRING = pa.scalar(None, pa.string())


def read_sumstats(mapping: ColumnMap, accession: str | None, gene: str | None) -> Iterator[Batch]:
    """Yield every row of the file that `mapping` describes, in batches.

    `accession` selects one study among the GWAS Catalog's associations. `gene` is the gene of every
    row, for QTL files without a gene column.
    """
    if mapping.layout is GWAS_CATALOG:
        yield read_associations(mapping.table)[accession or ""]
        return
    columns = dict(mapping.columns)
    if mapping.layout is GWAS_VCF:
        columns |= {"format": "FORMAT", "filter": "FILTER"}
    text_fields = {*TEXT_FIELDS, "format", "filter"}
    table, unswapped_fields = mapping.table, find_unswapped_fields(mapping)
    references = {field: parse_reference(column, table.names) for field, column in columns.items()}
    types = {
        name: pa.string() if field in text_fields or part else pa.float64()
        for field, (name, part) in references.items()
    }
    p_columns = [columns["p"]] if "p" in columns else []
    for rows in table.iter_batches(types, neg_log10=p_columns):
        batch = {field: as_array(rows[name]) for field, (name, _) in references.items()}
        for field, (name, part) in references.items():
            if part and field in text_fields:
                batch[field] = pc.coalesce(extract_allele(batch[field], part), batch[field])
            elif part:
                batch[field] = _parse_number_part(batch[field], part, name, table)
        if mapping.layout is GWAS_VCF:
            values = unpack_sample(batch.pop("format"), batch.pop("sample"), mapping.table.path)
            batch |= {
                field: value for field, value in values.items() if not mapping.is_disabled(field)
            }
        if mapping.layout.chrom_25_is_mt and "chrom" in batch:
            batch["chrom"] = _replace_value(batch["chrom"], "25", "MT")
        if gene:
            batch["gene_id"] = pa.repeat(gene, len(rows))
            batch.setdefault("molecular_trait_id", batch["gene_id"])
        if len(rows):
            batch = _resolve_alleles(_resolve_ids(batch, len(rows), mapping.layout))
            batch = _convert_score(swap_effects(batch, unswapped_fields))
            yield _resolve_row_status(_merge_p_values(batch), mapping.layout)


def _parse_number_part(cells: pa.Array, part: int, name: str, table: TableFile) -> pa.Array:
    """Return number `part` of `cells`, which are from the column `name` of `table`."""
    decimal = table.dialect.decimal
    # A cell such as "1.2 (NA-NA)" has an effect and no interval.
    cells = pc.replace_substring_regex(cells, r"\s*[\[(]\D*[\])]$", "")
    is_invalid = pc.and_(
        pc.is_null(extract_number(cells, 1, decimal)), pc.match_substring_regex(cells, r"\d")
    )
    if is_invalid.true_count:
        raise InputError(
            f"{table.path}: {cells.filter(is_invalid)[0].as_py()[:60]!r} in column {name} is not "
            "a number or an interval such as 1.2 (1.1-1.3)."
        )
    return pa.array(parse_floats(extract_number(cells, part, decimal), "."), from_pandas=True)


def _convert_score(batch: Batch) -> Batch:
    """Replace `variance` by `se`, and a score U with variance V by U / V with SE 1 / sqrt(V)."""
    if "variance" in batch:
        batch.setdefault("se", pc.sqrt(batch.pop("variance")))
    if "score" in batch:
        score = batch.pop("score")
        if "se" in batch:
            batch["se"] = pc.power(batch["se"], -1.0)
            batch["beta"] = pc.multiply(score, pc.power(batch["se"], 2.0))
        else:
            batch["sign"] = score
    if "sign" in batch:
        batch["sign"] = pc.sign(batch["sign"])
    return batch


def _resolve_row_status(batch: Batch, layout: Layout) -> Batch:
    """Replace the text of `failed`, `converged` and `test` by masks."""
    masks = []
    if "failed" in batch:
        status = batch.pop("failed")
        if layout.failure_pattern:
            masks.append(pc.match_substring_regex(status, layout.failure_pattern))
        else:
            is_passed = pc.is_in(pc.ascii_lower(status), _PASSED_VALUES)
            masks.append(pc.and_not(pc.is_valid(status), is_passed))
    if "converged" in batch:
        masks.append(pc.is_in(pc.ascii_lower(batch.pop("converged")), _FALSE_VALUES))
    if masks:
        batch["failed"] = pc.or_kleene(masks[0], masks[-1]).fill_null(fill_value=False)
    if "test" in batch:
        is_additive = pc.match_substring_regex(batch.pop("test"), layout.test_pattern)
        batch["is_non_additive"] = pc.invert(is_additive.fill_null(fill_value=True))
    return batch


def _replace_value(text: pa.Array, old: str, new: str | pa.Scalar) -> pa.Array:
    is_match = pc.equal(text, old)
    return pc.if_else(is_match, new, text) if is_match.true_count else text


def _resolve_ids(batch: Batch, row_count: int, layout: Layout) -> Batch:
    """Replace the id columns by `rsid`, and fill missing positions and alleles from the ids."""
    id_columns = [batch.pop(field) for field in ID_FIELDS if field in batch]
    nulls = pa.nulls(row_count, pa.string())
    batch["rsid"] = nulls
    for column in id_columns:
        if batch["rsid"].null_count:
            rsids = _extract_rsids(column)
            batch["rsid"] = rsids if column is id_columns[0] else pc.coalesce(batch["rsid"], rsids)
    chrom, pos = batch.get("chrom", nulls), batch.get("pos", nulls.cast(pa.float64()))
    # At least one published file repeats its header's "#CHR" in every row.
    chrom = _replace_value(chrom, "#CHR", _NULL_STRING)
    has_alleles = any(batch.keys() >= set(pair) for pair in ALLELE_PAIRS)
    has_alleles |= not (layout.alleles_in_id or "effect_allele" in batch)
    for column in reversed(id_columns):
        if not (chrom.null_count or pos.null_count) and has_alleles:
            break
        matches = pc.extract_regex(column, VARIANT_ID_PATTERN)
        id_fields = {field.name: pc.struct_field(matches, field.name) for field in matches.type}
        chrom = pc.coalesce(chrom, id_fields["chrom"])
        id_pos = id_fields["pos"].cast(pa.float64())
        # If a liftover left positions missing, the ids are still on the source build.
        agreement = pc.mean(pc.equal(pos, id_pos)).as_py()
        if agreement is None or agreement > _MIN_POSITION_AGREEMENT:
            pos = pc.coalesce(pos, id_pos)
        for name in () if has_alleles else ("ref", "alt"):
            allele = pc.if_else(pc.equal(id_fields[name], ""), _NULL_STRING, id_fields[name])
            batch[name] = pc.coalesce(batch.get(name, nulls), allele)
    return batch | {"chrom": chrom, "pos": pos}


def _extract_rsids(ids: pa.Array) -> pa.Array:
    """Return the first rsID in each of `ids`, or null."""
    digits = pc.ascii_is_decimal(pc.binary_slice(ids.cast(pa.binary()), 2, 2**20).view(pa.string()))
    is_rsid = pc.and_(pc.starts_with(ids, "rs"), digits)
    if pc.all(is_rsid).as_py():
        return ids
    lower = pc.ascii_lower(ids)
    candidates = pc.if_else(
        pc.and_not(pc.match_substring(lower, "rs"), is_rsid), lower, _NULL_STRING
    )
    embedded_rsids = pc.struct_field(
        pc.extract_regex(candidates, r"(?:^|[^a-z])(?P<rsid>rs\d+)"), "rsid"
    )
    return pc.if_else(is_rsid, ids, embedded_rsids)


def _resolve_alleles(batch: Batch) -> Batch:
    """Resolve `effect_allele`, `other_allele` and `eaf` from the allele columns of `batch`."""
    nulls = pa.nulls(len(batch["rsid"]), pa.string())
    alleles = {
        field: pc.ascii_upper(batch.pop(field)) for field in chain(*ALLELE_PAIRS) if field in batch
    }
    effect = alleles.get("effect_allele", alleles.get("alt", nulls))
    other = alleles.get("other_allele", nulls)
    for counted, partner in ALLELE_PAIRS[1:]:
        if other.null_count and counted in alleles and partner in alleles:
            counted_allele, partner_allele = alleles[counted], alleles[partner]
            # PLINK 2 lists every ALT of a site, and tests one of them against the rest.
            is_multiallelic = pc.and_(
                pc.match_substring(counted_allele, ","), pc.not_equal(effect, partner_allele)
            )
            inferred_other = pc.if_else(
                pc.equal(effect, partner_allele), counted_allele, _NULL_STRING
            )
            inferred_other = pc.if_else(
                pc.or_(pc.equal(effect, counted_allele), is_multiallelic),
                partner_allele,
                inferred_other,
            )
            other = pc.coalesce(other, inferred_other)
    if "allele_number" in batch:
        batch.setdefault("n", pc.divide(batch.pop("allele_number"), 2.0))
    if "alt_count" in batch and "n" in batch:
        batch.setdefault("alt_freq", pc.divide(batch.pop("alt_count"), pc.multiply(batch["n"], 2)))
    for allele_field, frequency_field in list(FREQUENCY_FIELDS.items())[1:]:
        frequency = batch.pop(frequency_field, None)
        is_counted = allele_field in dict(ALLELE_PAIRS)
        # Without a REF column, a name such as ref_af may mean a reference population's frequency.
        is_identified = is_counted or allele_field in (*alleles, "other_allele")
        if frequency is not None and is_identified and "eaf" not in batch:
            is_effect = pc.equal(effect, alleles.get(allele_field, effect if is_counted else other))
            batch["eaf"] = pc.if_else(is_effect, frequency, pc.subtract(1.0, frequency))
    return batch | {"effect_allele": effect, "other_allele": other}


def _merge_p_values(batch: Batch) -> Batch:
    """Set `neg_log10_p` from the most precise representation of p in each row."""
    representations = [batch.pop("p")] if "p" in batch else []
    if "neg_log10_p" in batch:
        # METAL's log(P) is not negated. A p that underflowed to 0 is replaced by the logarithm.
        neg_log10_p = pc.abs(batch["neg_log10_p"])
        representations = [
            *(pc.if_else(pc.is_finite(p), p, neg_log10_p) for p in representations),
            neg_log10_p,
        ]
    if "p_exponent" in batch and "p_mantissa" in batch:
        representations.append(
            pc.negate(pc.add(pc.log10(batch.pop("p_mantissa")), batch.pop("p_exponent")))
        )
    return batch | {"neg_log10_p": pc.coalesce(*representations)} if representations else batch
