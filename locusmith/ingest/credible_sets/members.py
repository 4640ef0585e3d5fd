"""Extraction of credible set members, on the run's build, from a file of sets or Bayes factors."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Ints
from locusmith.errors import InputError
from locusmith.formats.studies.credible_sets import (
    CredibleSetBatch,
    CredibleSetFile,
    NonContiguousTraitError,
)
from locusmith.genome.builds import Build
from locusmith.genome.variants import (
    MAX_POSITION,
    compute_variant_keys,
    decode_chromosomes,
    encode_chromosomes,
)
from locusmith.ingest.credible_sets.set_ids import normalise_set_ids, validate_set_ids
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.harmonise.build_detection import resolve_credible_set_build
from locusmith.ingest.harmonise.pipeline import Target
from locusmith.methods.coloc import log_sum, merge_duplicate_keys
from locusmith.methods.credible_sets import credible_set
from locusmith.methods.pvalues import LN10
from locusmith.reference.liftover import lift_variants
from locusmith.settings.study import StudySettings

# Heuristic: without LD there is no purity, so SuSiE's null effects are filtered by Bayes factor.
_MIN_LOG_BF = 2.0
_PIP_TOLERANCE = 1e-6
_REGION_COLUMNS = ["trait", "region", "chrom"]

type BayesFactorRows = list[dict[str, Any]]


@dataclass(frozen=True)
class ImportedSets:
    """The validated contents of a file of credible sets."""

    members: pd.DataFrame  # with Bayes factors, `effect` is an index into `factors`
    factors: BayesFactorRows
    row_count: int
    exclusion_counts: Counter[ExclusionReason]
    build: Build  # of the file


def read_sets(file: CredibleSetFile, settings: StudySettings, target: Target) -> ImportedSets:
    """Read the sets in `file`, lifting them with `target.chain` if they are on another build."""
    try:
        return _collect_members(file, settings, target, by_trait=True)
    except NonContiguousTraitError:
        return _collect_members(file, settings, target, by_trait=False)


def _collect_members(
    file: CredibleSetFile, settings: StudySettings, target: Target, *, by_trait: bool
) -> ImportedSets:
    assert target.build
    exclusion_counts: Counter[ExclusionReason] = Counter()
    factors: BayesFactorRows = []
    members: list[pd.DataFrame] = []
    row_count, source_build = 0, None
    for batch in file.iter_batches(by_trait=by_trait):
        row_count += len(batch.rows)
        variants = _filter_valid_variants(batch, exclusion_counts)
        if variants.empty:
            continue
        variants["pos"] += settings.zero_based
        if not (batch.log_bf or file.is_open_targets):
            validate_set_ids(variants, file)
        source_build = source_build or resolve_credible_set_build(
            variants,
            target_build=target.build,
            declared_build=settings.study_build or batch.build,
            panel=target.panel,
            chain=target.chain,
        )
        if target.chain and source_build != target.build:
            lifted = lift_variants(variants, target.chain)
            exclusion_counts[ExclusionReason.LIFTOVER_FAILED] += len(variants) - len(lifted)
            variants = lifted
        variants = _remove_duplicates(variants, batch, exclusion_counts)
        if batch.log_bf:
            variants = _extract_effect_members(variants, batch, factors)
        members.append(variants[variants["set_id"].notna() & (variants["posterior"] > 0)])
        if not batch.log_bf:
            in_set_count = int(variants["set_id"].count())
            exclusion_counts[ExclusionReason.NOT_IN_SET] += len(variants) - in_set_count
            exclusion_counts[ExclusionReason.NO_PROBABILITY] += in_set_count - len(members[-1])
    if not row_count:
        raise InputError("it has no rows.")
    all_members = pd.concat(members, ignore_index=True) if members else pd.DataFrame()
    return ImportedSets(
        all_members, factors, row_count, exclusion_counts, source_build or target.build
    )


def _filter_valid_variants(
    batch: CredibleSetBatch, exclusion_counts: Counter[ExclusionReason]
) -> pd.DataFrame:
    """Return the valid variants, indexed by their row in `batch`."""
    variants = batch.rows
    is_invalid_pip = variants["posterior"].notna() & ~variants["posterior"].between(
        0, 1 + _PIP_TOLERANCE
    )
    if is_invalid_pip.any():
        value = variants.loc[is_invalid_pip, "posterior"].iloc[0]
        raise InputError(f"it has a PIP of {value:g}; PIPs lie between 0 and 1.")
    effect, other = variants["effect_allele"].str.upper(), variants["other_allele"].str.upper()
    has_alleles = effect.str.fullmatch("[ACGT]+") & other.str.fullmatch("[ACGT]+")
    variants = variants.assign(
        chrom=decode_chromosomes(encode_chromosomes(variants["chrom"])),
        effect_allele=effect.where(has_alleles),
        other_allele=other.where(has_alleles),
        rsid=variants["rsid"].str.lower().where(variants["rsid"].str.fullmatch(r"(?i)rs\d+")),
        set_id=normalise_set_ids(variants),
        z=(variants["beta"] / variants["se"].where(variants["se"] > 0)).fillna(variants["z"]),
    )
    exclusion_masks: dict[ExclusionReason, pd.Series | Bools] = {
        ExclusionReason.NO_POSITION: ~variants["pos"].between(1, MAX_POSITION),
        ExclusionReason.UNSUPPORTED_CHROMOSOME: variants["chrom"].isna(),
    }
    if batch.log_bf:
        exclusion_masks[ExclusionReason.NO_BAYES_FACTOR] = ~np.all(
            [np.isfinite(log_bf) for log_bf in batch.log_bf.values()], axis=0
        )
    is_valid = np.ones(len(variants), bool)
    for reason, mask in exclusion_masks.items():
        exclusion_counts[reason] += int((mask & is_valid).sum())
        is_valid &= ~np.asarray(mask)
    return variants[is_valid].astype({"pos": np.int64})


def _remove_duplicates(
    variants: pd.DataFrame, batch: CredibleSetBatch, exclusion_counts: Counter[ExclusionReason]
) -> pd.DataFrame:
    """Return the distinct `variants` in genome order, with their `variant_key`."""
    variants["variant_key"] = compute_variant_keys(variants)
    variants = variants.sort_values(
        ["variant_key", "posterior", "rsid"], ascending=[True, False, True]
    )
    # The eQTL Catalogue repeats a variant for each of its rsIDs. With no alleles, though, two
    # rsIDs at one position may be two variants, as are an insertion and its reciprocal deletion.
    effect, other = variants["effect_allele"], variants["other_allele"]
    has_alleles = effect.notna()
    is_indel = has_alleles & (effect.str.len() != other.str.len())
    discriminator = (
        variants["effect_allele"].where(is_indel).fillna(variants["rsid"].mask(has_alleles))
    )
    identity = variants[[*_REGION_COLUMNS, "variant_key"]].assign(discriminator=discriminator)
    is_duplicate = (identity if batch.log_bf else identity.join(variants["set_id"])).duplicated()
    exclusion_counts[ExclusionReason.DUPLICATE] += int(is_duplicate.sum())
    return variants[~is_duplicate]


def _extract_effect_members(
    variants: pd.DataFrame, batch: CredibleSetBatch, factors: BayesFactorRows
) -> pd.DataFrame:
    """Return the members of each SuSiE effect, and append its Bayes factors to `factors`."""
    keys, file_rows = variants["variant_key"].to_numpy(), variants.index.to_numpy()
    # Bayes factors store effects for the alphabetically later allele.
    sign = np.where(variants["effect_allele"] > variants["other_allele"], 1, -1)
    beta = (sign * variants["beta"].fillna(variants["z"])).to_numpy(np.float32)
    se = variants["se"].where(variants["beta"].notna()).to_numpy(np.float32)
    set_numbers = pd.to_numeric(variants["set_id"].str.extract(r"(\d+)$")[0]).to_numpy(float)
    effect_members = []
    for group_indices in variants.groupby(_REGION_COLUMNS, dropna=False).indices.values():
        region = np.asarray(group_indices)
        for number, column in batch.log_bf.items():
            log_bf = column[file_rows[region]]
            log_total = log_sum(log_bf)
            posterior = np.exp(log_bf - log_total)
            members: Ints
            if batch.has_sets:
                members = np.flatnonzero(set_numbers[region] == number)
            else:
                is_signal = log_total - np.log(len(region)) >= _MIN_LOG_BF
                members = credible_set(posterior) if is_signal else region[:0]
            if len(members):
                effect_members.append((region[members], posterior[members], len(factors), number))
                strongest, merged = merge_duplicate_keys(keys[region], log_bf)
                factors.append(
                    {
                        "effect": len(factors),
                        "log10_bf": (log_total - np.log(len(region))) / LN10,
                        "variant_keys": keys[region[strongest]],
                        "log_bf": merged,
                        "beta": beta[region[strongest]],
                        "se": se[region[strongest]],
                    }
                )
    if not effect_members:
        return variants.iloc[:0]
    member_indices, posteriors, effects, numbers = zip(*effect_members, strict=True)
    sizes = list(map(len, member_indices))
    result = variants.iloc[np.concatenate(member_indices)].reset_index(drop=True)
    result["effect"] = np.repeat(effects, sizes)
    if not batch.has_sets:
        result["posterior"] = np.concatenate(posteriors)
        result["set_id"] = "L" + pd.Series(np.repeat(numbers, sizes)).astype("str")
    return result
