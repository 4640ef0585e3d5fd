"""Every malformed request fails with INVALID_ARGUMENT."""

import copy

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from locusmith_services.rpc.registry import RPCS
from locusmith_services.rpc.transport import MAX_MESSAGE_BYTES
from locusmith_services.v1.lookup_pb2 import LookupRequest

BATCH_RPC_NAMES = st.sampled_from(["FinemapBatch", "ColocBatch", "GeneTestBatch", "ScoreBatch"])
INVALID_SHARD_TEMPLATES = st.one_of(
    st.sampled_from(["../{}", "/{}", "{}/../../x", "s3://other/{}", "manifest.json", "{}\n", ""]),
    st.text().map(lambda text: text.replace("{", "").replace("}", "") + "..{}"),
)


@pytest.fixture(scope="module")
def get_status(server):
    def call_rpc(name, request):
        rpc = RPCS[name]
        data = request if isinstance(request, bytes) else request.SerializeToString()
        try:
            list(channel.unary_stream(f"/{rpc.full_service_name}/{name}")(data))
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    with grpc.insecure_channel(server.address) as channel:
        yield call_rpc


def test_server_accepts_unmodified_requests(get_status, recorded_requests):
    assert {get_status(name, request) for name, request in recorded_requests[1].items()} == {"OK"}


@given(BATCH_RPC_NAMES, INVALID_SHARD_TEMPLATES)
def test_server_rejects_shard_outside_store(get_status, recorded_requests, name, template):
    request = copy.deepcopy(recorded_requests[1][name])
    shards = request.inputs[0].shards
    table = min(shards)
    shards[table] = template.format(shards[table])
    assert get_status(name, request) == "INVALID_ARGUMENT"


@given(BATCH_RPC_NAMES, st.text(min_size=1) | st.just("../" * 8), st.data())
def test_server_rejects_unknown_result_key(get_status, recorded_requests, name, key, data):
    request = copy.deepcopy(recorded_requests[1][name])
    job = request.jobs[0]
    keys = [field.name for field, _ in job.ListFields() if field.name.endswith("_key")]
    setattr(job, data.draw(st.sampled_from(keys)), key)
    assert get_status(name, request) == "INVALID_ARGUMENT"


@given(st.sampled_from(["p1", "p2", "p12"]), st.floats().filter(lambda p: not 0 < p < 1))
def test_server_rejects_prior_outside_unit_interval(get_status, recorded_requests, field, value):
    request = copy.deepcopy(recorded_requests[1]["ColocBatch"])
    setattr(request.jobs[0].settings, field, value)
    assert get_status("ColocBatch", request) == "INVALID_ARGUMENT"


def test_server_rejects_oversized_requests(get_status, recorded_requests):
    request = copy.deepcopy(recorded_requests[1]["FinemapBatch"])
    request.jobs[0].settings.max_signals = 2**32 - 1
    assert get_status("FinemapBatch", request) == "INVALID_ARGUMENT"
    request = copy.deepcopy(recorded_requests[1]["FinemapBatch"])
    request.jobs.extend([request.jobs[0]] * 20_000)
    assert get_status("FinemapBatch", request) == "INVALID_ARGUMENT"
    assert get_status("Lookup", LookupRequest(gene="A" * 10**6)) == "INVALID_ARGUMENT"
    assert get_status("FinemapBatch", bytes(MAX_MESSAGE_BYTES + 1)) == "RESOURCE_EXHAUSTED"


@given(st.sampled_from(sorted(RPCS)), st.binary(max_size=40))
def test_server_rejects_unparsable_bytes(get_status, name, data):
    assert get_status(name, b"\xff" + data + b"\xff" * 11) == "INVALID_ARGUMENT"
