"""The input of colocalisation: a frame of signals, each with a profile of per-variant evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from locusmith.array_types import Bools, Floats, Ints
from locusmith.genome.variants import compute_variant_keys, unpack_positions
from locusmith.methods.coloc import log_sum, merge_duplicate_keys
from locusmith.store.keys import RESULT_KEY
from locusmith.store.schema import FrameSchema
from locusmith.store.tables.study import DirectionCheck

# The columns required from each stored table.
STUDY_COLUMNS = ("study_id", "kind", "trait", "tissue", "cases", "direction_check")
SIGNAL_COLUMNS = (
    *("study_id", "signal_id", "locus_id", "chrom", "pos", "gene_id"),
    *("method", "grade", "flags", "flag_codes"),
)
IMPORTED_SET_COLUMNS = ("signal_id", "kind", "trait")
MEMBER_COLUMNS = (
    *("signal_id", "variant_id", "chrom", "pos", "effect_allele", "other_allele"),
    *("posterior", "in_95", "rank", "beta", "se", "z"),
)
EVIDENCE_COLUMNS = ("variant_keys", "log_bf", "beta", "se", "anchor_r", "ld_error_variance")

SIGNAL_METADATA = FrameSchema(
    "signal metadata",
    required=(
        *SIGNAL_COLUMNS,
        *STUDY_COLUMNS[1:],
        RESULT_KEY,
        "source",  # integer code of (study_id, trait); signals of one source are never paired
    ),
)
PROFILED_SIGNALS = FrameSchema(
    "profiled signals",
    required=(
        *SIGNAL_METADATA.required,
        "profile",  # a Profile
        "set_only",  # the signal has a credible set but no Bayes factors
        "has_alleles",
        "panel_only",  # the locus's signals cover only the variants in the panel
        "whole_locus",  # an additional row for such a locus: one signal over all its variants
    ),
)

_MIN_POSTERIOR = 1e-300  # keeps the logarithm finite


@dataclass(frozen=True)
class Profile:
    """A signal's log Bayes factors over its locus or, if `set_only`, its set's log posteriors."""

    keys: NDArray[np.int64]  # sorted variant keys; the next three arrays are aligned with them
    log_bf: Floats
    beta: Floats  # for the alphabetically later allele; z where `se` is NaN
    se: Floats
    set_only: bool
    listed_keys: NDArray[np.int64]  # the variants in CREDIBLE_SETS, by decreasing posterior
    in_95: Bools  # aligned with `listed_keys`
    first_member_index: int  # of `listed_keys[0]` in the members frame
    # The next two are those of BAYES_FACTORS. The anchor's properties need `anchor_r`.
    anchor_r: Floats | None = None
    ld_error_variance: float = 0.0

    @cached_property
    def lead_key(self) -> int:
        """The key of the variant with the largest Bayes factor."""
        return int(self.keys[self.log_bf.argmax()])

    @cached_property
    def anchor_index(self) -> int:
        """The index of the variant with the largest Bayes factor among those with LD."""
        assert self.anchor_r is not None
        return int(np.where(np.isnan(self.anchor_r), -np.inf, self.log_bf).argmax())

    @property
    def anchor_key(self) -> int:
        return int(self.keys[self.anchor_index])

    @cached_property
    def anchor_z(self) -> float:
        return float(self.compute_z(np.array([self.anchor_index]))[0])

    def compute_z(self, indices: Ints) -> Floats:
        """Return the z of the variants at `indices`, conditional on the locus's other signals."""
        se = self.se[indices]
        return self.beta[indices].astype(float) / np.where(se > 0, se, 1)

    def find_indices(self, keys: Ints) -> Ints:
        """Return the index of each of `keys`, or -1 for a variant that this profile omits."""
        indices = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[indices] == keys, indices, -1)

    def get_anchor_r(self, keys: Ints) -> Floats:
        """Return the r of each of `keys` with the anchor; NaN where it is unknown."""
        assert self.anchor_r is not None
        indices = self.find_indices(keys)
        return np.where(indices >= 0, self.anchor_r[indices], np.nan)

    @cached_property
    def log_total(self) -> float:
        """The log of the sum of the Bayes factors, which normalises the posterior."""
        return 0.0 if self.set_only else log_sum(self.log_bf)

    @cached_property
    def by_position(self) -> Profile:
        """This profile keyed by position and without effects, to match a set without alleles."""
        positions = unpack_positions(self.keys)
        indices, log_bf = merge_duplicate_keys(positions, self.log_bf)
        missing = np.full(len(indices), np.nan, np.float32)
        return Profile(
            keys=positions[indices],
            log_bf=log_bf,
            beta=missing,
            se=missing,
            set_only=self.set_only,
            listed_keys=unpack_positions(self.listed_keys),
            in_95=self.in_95,
            first_member_index=self.first_member_index,
        )


def build_signal_metadata(
    signals: pd.DataFrame, studies: pd.DataFrame, imported_sets: pd.DataFrame
) -> pd.DataFrame:
    """Join rows of SIGNALS, STUDIES and IMPORTED_SETS into a SIGNAL_METADATA frame."""
    signals = signals.merge(studies[list(STUDY_COLUMNS)], on="study_id")
    signals["direction_check"] = signals["direction_check"].fillna(DirectionCheck.UNVERIFIED.value)
    # One imported file can contain several traits, which override the study's.
    overrides = imported_sets.set_index("signal_id").reindex(signals["signal_id"])
    columns = ["kind", "trait"]
    signals[columns] = overrides.set_index(signals.index)[columns].fillna(signals[columns])
    signals["source"] = signals.groupby(["study_id", "trait"], dropna=False).ngroup()
    return SIGNAL_METADATA.validate(signals)


def build_profiles(
    signals: pd.DataFrame,
    members: pd.DataFrame,
    bayes_factors: pd.DataFrame,
    whole_locus_factors: pd.DataFrame,
) -> pd.DataFrame:
    """Return a PROFILED_SIGNALS frame: `signals` in order, followed by the `whole_locus` rows.

    `signals` has the SIGNAL_METADATA columns. `members` are their CREDIBLE_SETS rows, sorted by
    signal_id and rank, with a default index. The factor tables have signal_id and EVIDENCE_COLUMNS.
    """
    signals = signals[list(SIGNAL_METADATA.required)]
    whole_loci = signals.merge(whole_locus_factors, on="signal_id")
    whole_loci = whole_loci.assign(whole_locus=True, panel_only=False)
    signals = signals.merge(bayes_factors, how="left", on="signal_id").assign(whole_locus=False)
    locus_key = ["study_id", "locus_id"]
    signals["panel_only"] = signals.set_index(locus_key).index.isin(
        whole_loci.set_index(locus_key).index
    )
    signals = pd.concat([signals, whole_loci], ignore_index=True)
    return PROFILED_SIGNALS.validate(_attach_profiles(signals, members))


def _attach_profiles(signals: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Replace the EVIDENCE_COLUMNS of `signals` by `profile`, `set_only` and `has_alleles`."""
    member_keys, in_95 = compute_variant_keys(members), members["in_95"].to_numpy(bool)
    log_posterior = np.log(np.maximum(members["posterior"].to_numpy(float), _MIN_POSTERIOR))
    sign = np.where(members["effect_allele"] > members["other_allele"], 1, -1)
    # A top hit's z may be unsigned, so only an imported z can replace a missing beta.
    imported_ids = signals.loc[signals["method"] == "imported", "signal_id"]
    signed_z = members["z"].where(members["signal_id"].isin(imported_ids))
    member_beta = (members["beta"].fillna(signed_z) * sign).to_numpy(np.float32)
    member_se = members["se"].where(members["beta"].notna()).to_numpy(np.float32)
    spans = members.index.to_series().groupby(members["signal_id"]).agg(["first", "size"])
    starts, sizes = spans.loc[signals["signal_id"]].to_numpy().T
    evidence = signals[list(EVIDENCE_COLUMNS)].to_numpy()
    profiles = []
    for start, size, row in zip(starts, sizes, evidence, strict=True):
        keys, log_bf, beta, se, anchor_r, ld_error_variance = row
        span = slice(start, start + size)
        if set_only := not isinstance(keys, np.ndarray):
            indices, log_bf = merge_duplicate_keys(member_keys[span], log_posterior[span])
            keys = member_keys[span][indices]
            beta, se = member_beta[span][indices], member_se[span][indices]
        ld = (anchor_r, ld_error_variance) if isinstance(anchor_r, np.ndarray) else (None, 0.0)
        profiles.append(
            Profile(keys, log_bf, beta, se, set_only, member_keys[span], in_95[span], start, *ld)
        )
    return signals.drop(columns=list(EVIDENCE_COLUMNS)).assign(
        profile=pd.Series(profiles, index=signals.index, dtype=object),
        set_only=np.array([profile.set_only for profile in profiles], bool),
        has_alleles=members["effect_allele"].notna().to_numpy()[starts],
    )
