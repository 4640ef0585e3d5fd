"""Directions of effect from colocalised QTLs, and their summary for each trait and gene."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from locusmith.genome.consequences import PROTEIN_CHANGING
from locusmith.settings.study import Kind
from locusmith.steps.targets import thresholds
from locusmith.steps.targets.codes import (
    LOSS_OF_FUNCTION,
    NOT_VERIFIED,
    VERIFIED,
    Direction,
    TargetFlag,
    join_flag_masks,
)
from locusmith.steps.targets.ranking import TARGET_KEY
from locusmith.store.target_view import LIST_SEPARATOR

# More of a splicing event is neither more nor less of the gene's product.
_PRODUCT_BY_KIND = {Kind.EQTL: "expression", Kind.PQTL: "protein"}
_DIRECTION_BY_SIGN = {1: Direction.RAISES, -1: Direction.LOWERS}


def select_directed_pairs(pairs: pd.DataFrame, consequences: pd.DataFrame) -> pd.DataFrame:
    """Return the eQTL and pQTL `pairs` that have a direction, with `sign` and new `flag_codes`.

    `pairs` are shared COLOCALISATIONS with QTLs, and `consequences` are CONSEQUENCES rows.
    """
    pairs = pairs[pairs["other_kind"].isin(list(_PRODUCT_BY_KIND)) & pairs["direction"].notna()]
    # A `single_signal` row repeats a pair with effects that are not conditional.
    pairs = pairs.assign(is_whole_locus=pairs["method"] == "single_signal")
    pairs = pairs.sort_values(["signal_id", "other_signal_id", "is_whole_locus"])
    pairs = pairs.drop_duplicates(["signal_id", "other_signal_id"], ignore_index=True)
    coding = consequences[consequences["consequence"].isin(PROTEIN_CHANGING)]
    coding_posterior = coding.groupby(["signal_id", "gene_id"])["posterior"].sum()
    is_coding = (
        pairs.join(coding_posterior, on=["signal_id", "gene_id"])["posterior"]
        > thresholds.MIN_CODING_POSTERIOR
    )
    f_statistic = (pairs["other_beta"] / pairs["other_se"]) ** 2
    flags = {
        TargetFlag.WEAK_INSTRUMENT: f_statistic < thresholds.MIN_INSTRUMENT_F,
        TargetFlag.CODING_PQTL: is_coding & (pairs["other_kind"] == Kind.PQTL),
        TargetFlag.UNRELIABLE_SIGNAL: (pairs["grade"] == "D") | (pairs["other_grade"] == "D"),
    }
    return pairs.assign(
        source=pairs["other_kind"],
        support=pairs["h4"],
        sign=np.where(pairs["direction"] == "same", 1.0, -1.0),
        f_statistic=f_statistic,
        flag_codes=join_flag_masks(flags),
    )


def mark_used_directions(directions: pd.DataFrame) -> pd.DataFrame:
    """Add `effect_direction` and `used`. A flagged row is used only if its gene has no other."""
    is_known = directions["sign"].notna()
    is_reliable = is_known & (directions["flag_codes"] == "")
    has_reliable = is_reliable.groupby([directions[name] for name in TARGET_KEY]).transform("any")
    return directions.assign(
        effect_direction=directions["sign"].map(_DIRECTION_BY_SIGN).fillna(Direction.UNKNOWN),
        used=is_reliable | (is_known & ~has_reliable),
    )


def summarise_directions(directions: pd.DataFrame) -> pd.DataFrame:
    """Return the direction columns of TARGETS for each TARGET_KEY with a used direction."""
    used = directions[directions["used"]]
    checks = used[["direction_check", "other_direction_check"]]
    used = used.assign(is_verified=(checks != NOT_VERIFIED).all(axis=1))
    best_rows = used.sort_values(
        ["is_verified", "support", "signal_id", "other_signal_id"],
        ascending=[False, False, True, True],
    ).drop_duplicates([*TARGET_KEY, "effect_direction"])
    summary = (
        best_rows.assign(text=list(map(_describe_direction, best_rows.to_dict("records"))))
        .groupby(TARGET_KEY)
        .agg(
            effect_direction=("effect_direction", "first"),
            direction_count=("effect_direction", "size"),
            is_verified=("is_verified", "all"),
            direction_evidence=("text", " | ".join),
        )
    )
    return summary[["direction_evidence"]].assign(
        effect_direction=summary["effect_direction"].where(
            summary["direction_count"] == 1, Direction.CONFLICTING
        ),
        direction_check=np.where(summary["is_verified"], VERIFIED, NOT_VERIFIED),
    )


def list_tissues(pairs: pd.DataFrame) -> pd.Series:
    """Return the tissues of the shared QTL `pairs` by TARGET_KEY, by descending H4."""
    labels = pairs.assign(tissues=pairs["tissue"].fillna(pairs["other_study_id"]))
    labels = labels.sort_values(["h4", "tissues"], ascending=[False, True])
    labels = labels.drop_duplicates([*TARGET_KEY, "tissues"])
    return labels.groupby(TARGET_KEY)["tissues"].agg(LIST_SEPARATOR.join)


def _describe_direction(row: Mapping[Any, Any]) -> str:
    """Return a sentence that names the variant, its allele, both effects and any doubt."""
    gene = row["symbol"] if pd.notna(row["symbol"]) else row["gene_id"]
    if row["source"] == LOSS_OF_FUNCTION:
        gene_effect, trait_sign = f"disrupts {gene} ({row['consequence']})", -row["sign"]
    else:
        tissue = row["tissue"] if pd.notna(row["tissue"]) else row["other_study_id"]
        gene_effect = f"raises {gene} {_PRODUCT_BY_KIND[row['source']]} in {tissue}"
        gene_effect, trait_sign = gene_effect + _format_effect(row["other_beta"]), row["sign"]
    trait_effect = f"{_DIRECTION_BY_SIGN[trait_sign]} {row['trait']}{_format_effect(row['beta'])}"
    text = f"{row['variant_id']} allele {row['effect_allele']} {gene_effect} and {trait_effect}"
    unverified_ids = dict.fromkeys(
        row[f"{side}study_id"]
        for side in ("", "other_")
        if row[f"{side}direction_check"] == NOT_VERIFIED
    )
    if unverified_ids:
        text += f"; effect allele not verified in {' and '.join(unverified_ids)}"
    return text + (f"; flagged {row['flag_codes']}" if row["flag_codes"] else "")


def _format_effect(beta: float) -> str:
    return f" ({beta:+.3g})" if pd.notna(beta) else ""
