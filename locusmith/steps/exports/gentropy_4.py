"""Conversion of Open Targets' datasets from the schemas of gentropy 3.4 to those of 4.0."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.methods.pvalues import LN10
from locusmith.steps.exports.open_targets_schema import (
    CONFIDENCE_CLASSES,
    CREDIBLE_SET_4,
    CREDIBLE_SET_VARIANT_4,
    build_table,
)

_RENAMED_IDS = {
    "studyLocusId": "credibleSetId",
    "leftStudyLocusId": "leftLocusId",
    "rightStudyLocusId": "rightLocusId",
}


def _convert_sets(sets: pa.Table) -> pa.Table:
    columns = {name: sets[name] for name in sets.column_names}
    methods = pc.replace_substring(sets["finemappingMethod"], "SuSie", "SuSiE")
    # gentropy 4 defines a set's Bayes factor as that of a SuSiE single effect.
    is_susie = pc.starts_with(methods, "SuSiE")
    confidence = pc.index_in(sets["confidence"], pa.array(CONFIDENCE_CLASSES))
    columns |= {
        "id": sets["studyLocusId"],
        "leadVariantId": sets["variantId"],
        "fineMappingMethod": methods,
        "logBayesFactor": pc.if_else(is_susie, pc.multiply(sets["credibleSetlog10BF"], LN10), None),
        "confidence": confidence.cast(pa.int8()),
    }
    return build_table(CREDIBLE_SET_4, columns)


def _convert_members(sets: pa.Table) -> pa.Table:
    locus = sets["locus"].combine_chunks()
    members = pa.Table.from_struct_array(locus.flatten())
    columns = {
        "credibleSetId": sets["studyLocusId"].take(pc.list_parent_indices(locus)),
        **{name: members[name] for name in ("variantId", "pValueMantissa", "pValueExponent")},
        "reportedBeta": members["beta"],
        "reportedStandardError": members["standardError"],
        "posteriorProbability": members["posteriorProbability"].to_numpy().astype(np.float32),
        "qualityControls": [[]] * len(members),
    }
    return build_table(CREDIBLE_SET_VARIANT_4, columns)


def _rename_ids(table: pa.Table) -> pa.Table:
    return table.rename_columns([_RENAMED_IDS.get(name, name) for name in table.column_names])


# By gentropy 3.4 dataset: the gentropy 4 datasets that replace it, and their converters.
CONVERTERS: dict[str, dict[str, Callable[[pa.Table], pa.Table]]] = {
    "credible_set": {"credible_set": _convert_sets, "credible_set_variant": _convert_members},
    **{name: {name: _rename_ids} for name in ("study", "colocalisation", "l2g_prediction")},
}
