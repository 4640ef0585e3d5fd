"""The schemas of Open Targets' datasets, as gentropy 3.4 and 4.0 declare them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

_TEXT, _INT, _DOUBLE, _FLOAT, _BOOL = (
    pa.string(),
    pa.int32(),
    pa.float64(),
    pa.float32(),
    pa.bool_(),
)
_TEXT_LIST = pa.list_(_TEXT)


def _make_record_list_type(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


def _make_schema(**fields: pa.DataType) -> pa.Schema:
    return pa.schema(fields)


_P_VALUE = {"pValueMantissa": _FLOAT, "pValueExponent": _INT}
_SAMPLES = _make_record_list_type(sampleSize=_INT, ancestry=_TEXT)

CREDIBLE_SET = _make_schema(
    **dict.fromkeys(["studyLocusId", "studyType", "variantId", "chromosome"], _TEXT),
    position=_INT,
    region=_TEXT,
    studyId=_TEXT,
    beta=_DOUBLE,
    zScore=_DOUBLE,
    **_P_VALUE,
    effectAlleleFrequencyFromSource=_FLOAT,
    standardError=_DOUBLE,
    subStudyDescription=_TEXT,
    qualityControls=_TEXT_LIST,
    finemappingMethod=_TEXT,
    credibleSetIndex=_INT,
    **dict.fromkeys(["credibleSetlog10BF", "purityMeanR2", "purityMinR2"], _DOUBLE),
    **dict.fromkeys(["locusStart", "locusEnd", "sampleSize"], _INT),
    ldSet=_make_record_list_type(tagVariantId=_TEXT, r2Overall=_DOUBLE),
    locus=_make_record_list_type(
        is95CredibleSet=_BOOL,
        is99CredibleSet=_BOOL,
        logBF=_DOUBLE,
        posteriorProbability=_DOUBLE,
        variantId=_TEXT,
        **_P_VALUE,
        **dict.fromkeys(["beta", "standardError", "r2Overall"], _DOUBLE),
    ),
    confidence=_TEXT,
    isTransQtl=_BOOL,
)

# gentropy 3.4's `confidence`, at the index that gentropy 4 stores instead.
CONFIDENCE_CLASSES = (
    "Unknown confidence",
    "PICS fine-mapped credible set based on reported top hit",
    "PICS fine-mapped credible set extracted from summary statistics",
    "SuSiE fine-mapped credible set with out-of-sample LD",
    "SuSiE fine-mapped credible set with in-sample LD",
)

CREDIBLE_SET_4 = _make_schema(
    **dict.fromkeys(["id", "chromosome"], _TEXT),
    **dict.fromkeys(["locusStart", "locusEnd"], _INT),
    **dict.fromkeys(["studyId", "studyType", "leadVariantId", "fineMappingMethod"], _TEXT),
    logBayesFactor=_DOUBLE,
    confidence=pa.int8(),
    **dict.fromkeys(["purityMeanR2", "purityMinR2"], _DOUBLE),
    qualityControls=_TEXT_LIST,
)

CREDIBLE_SET_VARIANT_4 = _make_schema(
    **dict.fromkeys(["credibleSetId", "variantId"], _TEXT),
    **_P_VALUE,
    effectAlleleFrequency=_FLOAT,
    sampleSize=_INT,
    **dict.fromkeys(["reportedBeta", "reportedStandardError"], _DOUBLE),
    **dict.fromkeys(["posteriorProbability", "logBayesFactor", "r2Overall"], _FLOAT),
    **dict.fromkeys(["conditionalBeta", "conditionalStandardError"], _FLOAT),
    **dict.fromkeys(["rescaledAbsBeta", "rescaledStandardError"], _FLOAT),
    rescaledDirection=pa.int8(),
    qualityControls=_TEXT_LIST,
)

STUDY = _make_schema(
    **dict.fromkeys(["studyId", "projectId", "studyType", "traitFromSource"], _TEXT),
    traitFromSourceMappedIds=_TEXT_LIST,
    diseaseIds=_TEXT_LIST,
    **dict.fromkeys(["geneId", "biosampleFromSourceId", "biosampleId", "pubmedId"], _TEXT),
    **{f"publication{part}": _TEXT for part in ("Title", "FirstAuthor", "Date", "Journal")},
    backgroundTraitFromSourceMappedIds=_TEXT_LIST,
    backgroundDiseaseIds=_TEXT_LIST,
    initialSampleSize=_TEXT,
    **dict.fromkeys(["nCases", "nControls", "nSamples"], _INT),
    cohorts=_TEXT_LIST,
    ldPopulationStructure=_make_record_list_type(ldPopulation=_TEXT, relativeSampleSize=_DOUBLE),
    discoverySamples=_SAMPLES,
    replicationSamples=_SAMPLES,
    qualityControls=_TEXT_LIST,
    analysisFlags=_TEXT_LIST,
    summarystatsLocation=_TEXT,
    hasSumstats=_BOOL,
    condition=_TEXT,
    sumstatQCValues=_make_record_list_type(QCCheckName=_TEXT, QCCheckValue=_FLOAT),
)

COLOCALISATION = _make_schema(
    **dict.fromkeys(["leftStudyLocusId", "rightStudyLocusId", "rightStudyType"], _TEXT),
    chromosome=_TEXT,
    colocalisationMethod=_TEXT,
    numberColocalisingVariants=pa.int64(),
    **dict.fromkeys(["h0", "h1", "h2", "h3", "h4", "clpp", "betaRatioSignAverage"], _DOUBLE),
)

L2G_PREDICTION = _make_schema(
    studyLocusId=_TEXT,
    geneId=_TEXT,
    score=_DOUBLE,
    features=_make_record_list_type(name=_TEXT, value=_FLOAT, shapValue=_FLOAT),
    shapBaseValue=_FLOAT,
)


def build_table(schema: pa.Schema, columns: Mapping[str, Any]) -> pa.Table:
    """Return `columns` as a table with `schema`. Fields without a column are null."""
    row_count = len(next(iter(columns.values())))
    arrays = [
        pa.array(columns[field.name], field.type, from_pandas=True)
        if field.name in columns
        else pa.nulls(row_count, field.type)
        for field in schema
    ]
    return pa.table(arrays, schema)


def build_nested_column(field: pa.Field, counts: ArrayLike, columns: Mapping[str, Any]) -> pa.Array:
    """Return a list-of-struct array for `field`.

    List i has the next `counts[i]` rows of `columns`.
    """
    rows = build_table(pa.schema(field.type.value_type), columns)
    records = pa.StructArray.from_arrays(
        [column.combine_chunks() for column in rows.columns], fields=list(rows.schema)
    )
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(counts)).astype(np.int32), records)
