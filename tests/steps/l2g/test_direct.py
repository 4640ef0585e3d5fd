"""Scoring one signal's genes with the ScoreGenes RPC."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith_services.frames import Services
from locusmith_services.l2g.service import L2gService
from locusmith_services.v1.l2g_pb2 import Candidate, ScoreGenesRequest
from tests.support.servers import run_grpc_server

IN_GENE = {"dist_body": 0}


def test_score_genes_matches_pipeline_scores(store):
    scores = store.table("gene_scores")
    rows = scores[scores["signal_id"] == scores["signal_id"].iloc[-1]].iloc[::-1]
    with run_grpc_server(store.location, "l2g") as server:
        actual = Services(server.address).score_genes(rows)
    assert {"probability", "rank", "probability_none", "log_odds_qtl"} < set(actual)
    pd.testing.assert_frame_equal(actual, rows[actual.columns], check_dtype=False)


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ([], "1 to 2,000"),
        ([(str(number), IN_GENE) for number in range(2001)], "1 to 2,000"),
        ([("A", IN_GENE), ("A", IN_GENE)], "repeats"),
        ([("", IN_GENE)], "has no gene_id"),
        ([("A", {})], "none of .*evidence columns"),
        ([("A", {"distance": 1})], "'distance' is not an evidence column"),
        ([("A", {"pops": np.nan})], "pops is NaN"),
        ([("A", {"pops": np.inf})], "infinite pops"),
        ([("A", {"dist_tss": -1})], "negative dist_tss"),
    ],
)
def test_score_genes_rejects_invalid_request(genes, message):
    request = ScoreGenesRequest(genes=[Candidate(gene_id=g, evidence=e) for g, e in genes])
    with pytest.raises(InputError, match=message):
        L2gService(None).ScoreGenes(request)
