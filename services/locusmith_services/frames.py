"""A Python client for the direct RPCs and lookups, which accepts and returns data frames."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from locusmith.evidence import EVIDENCE
from locusmith.retry import call_with_retries
from locusmith.store.reader import convert_to_frame
from locusmith.store.tables.public import get_public_table
from locusmith_services.client.grpc_client import DEFAULT_TIMEOUT_SECONDS, GrpcClient
from locusmith_services.constants import MISSING_DOSAGE, STUDY_COLUMNS
from locusmith_services.v1.coloc_pb2 import ColocPairRequest, ColocSettings
from locusmith_services.v1.finemap_pb2 import FinemapLocusRequest, FinemapSettings
from locusmith_services.v1.genes_pb2 import Gene, GeneTestSettings, TestGenesRequest
from locusmith_services.v1.inline_pb2 import Panel, Study, Variants
from locusmith_services.v1.l2g_pb2 import Candidate, ScoreGenesRequest
from locusmith_services.v1.lookup_pb2 import LookupRequest

type Frames = dict[str, pd.DataFrame]


class Services:
    """A client for `addresses`, in the syntax of --services, with a `timeout` in seconds per call.

    Methods that return `Frames` return the tables that have rows, by name.
    """

    def __init__(self, addresses: str, *, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> None:
        self._client = GrpcClient.from_addresses(addresses, timeout_seconds=timeout)

    def finemap(
        self, study: Study, panel: Panel, settings: FinemapSettings | None = None
    ) -> Frames:
        """Fine-map one region of `study`, with LD from `panel`."""
        request = FinemapLocusRequest(study=study, panel=panel, settings=settings)
        return self._call_direct_rpc("FinemapLocus", request)

    def colocalise(
        self,
        study: Study,
        other: Study,
        panel: Panel,
        settings: ColocSettings | None = None,
        finemap_settings: FinemapSettings | None = None,
    ) -> Frames:
        """Fine-map the GWAS `study` and the QTL or GWAS `other`, and colocalise them."""
        request = ColocPairRequest(
            study=study,
            other=other,
            panel=panel,
            settings=settings,
            finemap_settings=finemap_settings,
        )
        return self._call_direct_rpc("ColocPair", request)

    def test_genes(
        self,
        study: Study,
        panel: Panel,
        genes: Iterable[Gene],
        settings: GeneTestSettings | None = None,
    ) -> Frames:
        """Test `genes` for association in the GWAS `study`. `panel` must have dosages."""
        request = TestGenesRequest(study=study, panel=panel, genes=genes, settings=settings)
        return self._call_direct_rpc("TestGenes", request)

    def score_genes(self, evidence: pd.DataFrame) -> pd.DataFrame:
        """Score the candidate genes of one signal, as `l2g score --explain` does.

        `evidence` has one row per gene, with `gene_id` and evidence columns. The result has the
        same index.
        """
        numeric_evidence = evidence.filter([*EVIDENCE]).astype(float)
        genes = [
            Candidate(
                gene_id=gene_id, evidence={str(name): value for name, value in row.dropna().items()}
            )
            for gene_id, (_, row) in zip(
                evidence["gene_id"], numeric_evidence.iterrows(), strict=True
            )
        ]
        response = self._client.call("ScoreGenes", ScoreGenesRequest(genes=genes))
        rows = [
            {"gene_id": gene.gene_id, "probability": gene.probability, "rank": gene.rank}
            | {f"log_odds_{group}": value for group, value in sorted(gene.log_odds.items())}
            for gene in response.genes
        ]
        return pd.DataFrame(rows, evidence.index).assign(probability_none=response.probability_none)

    def lookup(
        self,
        *,
        study: str | None = None,
        gene: str | None = None,
        variant: str | None = None,
        region: str | None = None,
        trait: str | None = None,
        tables: Iterable[str] = (),
    ) -> Frames:
        """Return the published rows of `tables` (default: all) for one query, `trait`, or both."""
        query_count = sum(subject is not None for subject in (study, gene, variant, region))
        if query_count > 1 or not (query_count or trait):
            raise TypeError("Pass exactly one of study, gene, variant and region, or trait.")
        query = LookupRequest(
            study=study, gene=gene, variant=variant, region=region, trait=trait, tables=tables
        )
        return call_with_retries(
            lambda: _decode_frames(
                (response.table, response.rows) for response in self._client.stream("Lookup", query)
            )
        )

    def _call_direct_rpc(self, rpc_name: str, request: Any) -> Frames:
        return _decode_frames(
            (table.name, table.rows) for table in self._client.call(rpc_name, request).tables
        )


def study_message(rows: pd.DataFrame, **study_settings: Any) -> Study:
    """Return a Study message for `rows`, which has the columns that `locusmith harmonise` prints.

    `study_settings` are fields of StudySettings: n, cases, controls, kind and qtl_gene.
    """
    statistics = rows.filter(STUDY_COLUMNS).dropna(axis="columns", how="all")
    return Study(
        variants=_encode_variants(rows),
        settings=study_settings,
        **{name: statistics[name].tolist() for name in statistics.columns},
    )


def panel_message(variants: pd.DataFrame, dosages: ArrayLike, build: str) -> Panel:
    """Return a Panel message for `variants` on genome `build`.

    `dosages` has shape (variants, samples) and counts the effect allele. Negative values and NaN
    are missing.
    """
    counts = np.asarray(dosages)
    counts = np.where(counts >= 0, np.rint(counts), MISSING_DOSAGE).astype(np.uint8)
    return Panel(
        build=build,
        variants=_encode_variants(variants),
        people=counts.shape[1],
        dosages=counts.tobytes(),
    )


def _encode_variants(rows: pd.DataFrame) -> Variants:
    if rows["chrom"].nunique() != 1:
        raise ValueError("A direct call requires all variants to have the same chrom.")
    columns = {name: rows[name].tolist() for name in ("pos", "effect_allele", "other_allele")}
    return Variants(chrom=str(rows["chrom"].iloc[0]), **columns)


def _decode_frames(parts: Iterable[tuple[str, Iterable[Any]]]) -> Frames:
    records: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for name, rows in parts:
        records[name] += [dict(row.items()) for row in rows]
    return {name: _decode_frame(name, rows) for name, rows in records.items()}


def _decode_frame(name: str, records: list[dict[str, Any]]) -> pd.DataFrame:
    """Return declared columns in order, then those derived on reading, as in `targets`."""
    rows = pa.Table.from_pylist(records)
    declared = [field for field in get_public_table(name).schema if field.name in rows.column_names]
    added_names = sorted(set(rows.column_names) - {field.name for field in declared})
    added = [rows.schema.field(name) for name in added_names]
    # A column with only nulls has no type of its own.
    added = [field.with_type(pa.string()) if field.type == pa.null() else field for field in added]
    schema = pa.schema([*declared, *added])
    # A protobuf Struct stores every number as a float, so integer columns must be cast back.
    return convert_to_frame(rows.select(schema.names).cast(schema))
