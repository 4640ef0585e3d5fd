"""The server's behaviour as seen by an external client."""

import copy
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from locusmith.errors import CorruptionError, InputError, LocusmithError, UnavailableError
from locusmith_orchestrator import run
from locusmith_orchestrator.config.options import GROUPS
from locusmith_services.client.grpc_client import GrpcClient
from locusmith_services.constants import SERVICES
from locusmith_services.frames import Services
from locusmith_services.lookup.service import LookupService
from locusmith_services.rpc.registry import RPCS
from locusmith_services.rpc.status import OverloadedError
from locusmith_services.rpc.transport import MAX_MESSAGE_BYTES
from locusmith_services.server import app as server_module
from locusmith_services.server.settings import ServerSettings
from locusmith_services.v1.lookup_pb2 import LookupRequest, LookupResponse
from tests.support.cli import run_cli
from tests.support.servers import (
    find_free_port,
    require_program,
    run_grpc_server,
    run_process,
    wait_until,
)

TOKEN = "a-token-made-up-for-tests"
LOOKUP_REQUEST = LookupRequest(study="simulated_trait_1", tables=["signals"])
FINEMAP_METHOD = "/locusmith_services.v1.FinemapService/FinemapBatch"


def lookup_signals(address):
    return [
        row
        for response in GrpcClient.from_addresses(address).stream("Lookup", LOOKUP_REQUEST)
        for row in response.rows
    ]


@contextmanager
def run_server_in_process(recorded, monkeypatch, lookup):
    """Yield the address of an in-process server whose Lookup RPC is `lookup`."""
    monkeypatch.setattr(LookupService, "Lookup", lookup)
    settings = ServerSettings(listen=f"127.0.0.1:{find_free_port()}", grace=0)
    with server_module.run_server([], recorded[0].results.object_store, settings):
        yield settings.listen


def build_slow_request(recorded, repeat_count):
    request = copy.deepcopy(recorded[1]["FinemapBatch"])
    request.jobs.extend(list(request.jobs) * repeat_count)
    return request.SerializeToString()


def test_settings_messages_match_dataclass_fields():
    messages = {
        field.message_type.name: field.message_type
        for rpc in RPCS.values()
        for message in rpc.request_type.DESCRIPTOR.file.message_types_by_name.values()
        for field in message.fields
        if field.name == "settings"
    }
    groups = {group.__name__: group for group in GROUPS}
    assert len(messages.keys() & groups.keys()) >= 3
    for name in messages.keys() & groups.keys():
        assert set(messages[name].fields_by_name) == {f.name for f in fields(groups[name])}


def test_lookup_streams_all_rows(server, recorded_requests):
    expected = recorded_requests[0].table("signals", studies=["simulated_trait_1"])
    assert [row["signal_id"] for row in lookup_signals(server.address)] == expected[
        "signal_id"
    ].tolist()


def test_interrupted_lookup_restarts_from_first_row(recorded_requests, monkeypatch):
    lookup, errors = LookupService.Lookup, [UnavailableError("The store is unavailable.")]

    def fail_once(self, request):
        yield from lookup(self, request)
        if errors:
            raise errors.pop()

    with run_server_in_process(recorded_requests, monkeypatch, fail_once) as address:
        actual = Services(address).lookup(study=LOOKUP_REQUEST.study, tables=LOOKUP_REQUEST.tables)[
            "signals"
        ]
    assert len(actual) == len(recorded_requests[0].table("signals", studies=[LOOKUP_REQUEST.study]))


@pytest.mark.parametrize(
    ("error", "expected_type", "expected_code"),
    [
        (InputError("x"), InputError, "invalid_input"),
        (UnavailableError("x"), UnavailableError, "unavailable"),
        (OverloadedError("larger than max"), OverloadedError, "overloaded"),
        (CorruptionError(f"signals/{'0' * 32}.parquet"), CorruptionError, "corrupt_shard"),
        (ZeroDivisionError(), LocusmithError, "internal"),
    ],
)
def test_error_crosses_grpc_independently_of_message(
    recorded_requests, monkeypatch, error, expected_type, expected_code
):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(CorruptionError, "__str__", lambda _: "A reworded message.")
    with (
        run_server_in_process(recorded_requests, monkeypatch, raise_error) as address,
        pytest.raises(LocusmithError) as raised,
    ):
        lookup_signals(address)
    assert (type(raised.value), raised.value.code) == (expected_type, expected_code)
    assert getattr(raised.value, "shard", None) == getattr(error, "shard", None)


def test_oversized_request_raises_input_error(server):
    with pytest.raises(InputError):
        Services(server.address).lookup(gene="A" * (MAX_MESSAGE_BYTES + 1))


def test_server_closes_stream_of_stopped_client(recorded_requests, monkeypatch):
    stream_closed = threading.Event()

    def stream_forever(*_):
        try:
            while True:
                yield LookupResponse(table="x" * 100_000)
        finally:
            stream_closed.set()

    # Shorten the server's keepalive intervals and gRPC's ping timeout.
    options = [(k, v // 20 if k.endswith("_ms") else v) for k, v in server_module._SERVER_OPTIONS]
    monkeypatch.setattr(
        server_module, "_SERVER_OPTIONS", [*options, ("grpc.http2.ping_timeout_ms", 2000)]
    )
    client_script = f"""
import signal, sys, time, grpc
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
next(replies := channel.unary_stream("/{RPCS["Lookup"].full_service_name}/Lookup")(b""))
time.sleep(0.5)
signal.raise_signal(signal.SIGSTOP)
"""
    with (
        run_server_in_process(recorded_requests, monkeypatch, stream_forever) as address,
        run_process([sys.executable, "-c", client_script, address]) as process,
    ):
        assert stream_closed.wait(30)
        assert process.poll() is None


def test_client_ignores_https_proxy(server, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # not listening, so connections fail
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.delenv("no_proxy", raising=False)
        assert lookup_signals(server.address)


def test_long_non_ascii_message_preserves_status(server):
    # gRPC drops a random fraction of the statuses that slightly exceed its limit.
    for _ in range(30):
        with pytest.raises(InputError):
            next(
                GrpcClient.from_addresses(server.address).stream(
                    "Lookup", LookupRequest(variant="🧬" * 2000)
                )
            )


def test_grpcurl_discovers_services_by_reflection(server):
    grpcurl = [require_program("grpcurl"), "-plaintext"]
    service_names = subprocess.check_output([*grpcurl, server.address, "list"], text=True).split()
    assert {rpc.full_service_name for rpc in RPCS.values()} <= set(service_names)
    query = json.dumps({"study": "simulated_trait_1", "tables": ["studies"]})
    method = "locusmith_services.v1.LookupService/Lookup"
    response = json.loads(subprocess.check_output([*grpcurl, "-d", query, server.address, method]))
    assert response["rows"][0]["kind"] == "gwas"


def test_server_logs_and_counts_calls(server, recorded_requests):
    GrpcClient.from_addresses(server.address, "my-run").call(
        "FinemapBatch", recorded_requests[1]["FinemapBatch"]
    )
    (event,) = wait_until(
        lambda: [e for e in server.read_events("call") if e["run_id"] == "my-run"]
    )
    assert (event["method"], event["code"]) == ("FinemapBatch", "OK")
    with urllib.request.urlopen(f"http://{server.metrics}/metrics") as page:
        assert 'locusmith_calls_total{code="OK",method="FinemapBatch"}' in page.read().decode()


def test_expired_deadline_cancels_call_without_writing(server, recorded_requests):
    object_store = recorded_requests[0].results.object_store
    before = object_store.list_objects("")
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as error:
        channel.unary_unary(FINEMAP_METHOD)(build_slow_request(recorded_requests, 500), timeout=1)
    assert error.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    wait_until(lambda: any(event["code"] == "CANCELLED" for event in server.read_events("call")))
    assert object_store.list_objects("") == before


def test_overloaded_server_rejects_calls_answers_probes_and_stops_gracefully(recorded_requests):
    with (
        run_grpc_server(recorded_requests[0].location, "finemap", max_calls=1, grace=120) as server,
        grpc.insecure_channel(server.address) as channel,
        ThreadPoolExecutor(2) as pool,
    ):
        request = build_slow_request(recorded_requests, 5)
        calls = [pool.submit(channel.unary_unary(FINEMAP_METHOD), request) for _ in range(2)]
        (rejected,) = wait_until(lambda: [call for call in calls if call.done()])
        assert rejected.exception().code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        probe = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert probe.status == probe.SERVING
        server.process.send_signal(signal.SIGTERM)
        calls.remove(rejected)
        assert calls[0].result()
        assert server.process.wait() == 0


def test_non_loopback_address_requires_token(tmp_path):
    process = run_cli("serve", "coloc", store=tmp_path, listen="0.0.0.0:0", status=2)
    assert "LOCUSMITH_TOKEN" in process.stderr


def test_token_is_required_except_for_health_checks(recorded_requests, tmp_path, monkeypatch):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    openssl_arguments = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [require_program("openssl"), *openssl_arguments.split(), "-keyout", key, "-out", cert],
        check=True,
    )
    security_options = {"env": {"LOCUSMITH_TOKEN": TOKEN}, "tls_key": key, "tls_cert": cert}
    with run_grpc_server(recorded_requests[0].location, "coloc", **security_options) as server:
        monkeypatch.setenv("LOCUSMITH_TOKEN", TOKEN)
        with pytest.raises(LocusmithError):
            lookup_signals(server.address)
        monkeypatch.setenv("LOCUSMITH_TLS_CA", str(cert))
        assert lookup_signals(server.address)
        for invalid_token in ("", TOKEN + "x"):
            monkeypatch.setenv("LOCUSMITH_TOKEN", invalid_token)
            with pytest.raises(InputError, match="token"):
                lookup_signals(server.address)
        with grpc.secure_channel(
            server.address, grpc.ssl_channel_credentials(cert.read_bytes())
        ) as channel:
            assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
        assert TOKEN not in server.log.read_text()


def test_server_rejects_port_in_use(server, tmp_path):
    assert (
        "in use"
        in run_cli("serve", "coloc", store=tmp_path, listen=server.address, status=2).stderr
    )


def test_run_rejects_services_on_another_store(server, dataset_directory, tmp_path):
    with pytest.raises(InputError, match=re.escape(str(tmp_path))):
        run(config=dataset_directory / "studies.yaml", out=tmp_path, services=server.address)


def test_client_balances_calls_over_replicas(server, recorded_requests):
    with run_grpc_server(recorded_requests[0].location, *SERVICES[:1]) as second:
        client = GrpcClient.from_addresses(f"{server.address},{second.address}", "spread")
        request = copy.deepcopy(recorded_requests[1]["FinemapBatch"])
        del request.jobs[1:]
        for _ in range(30):
            client.call("FinemapBatch", request)
        assert all(
            any(e["run_id"] == "spread" for e in s.read_events("call")) for s in (server, second)
        )


def test_client_fails_over_without_backoff(server, recorded_requests, monkeypatch):
    monkeypatch.setenv("LOCUSMITH_RETRY_SECONDS", "0")
    client = GrpcClient.from_addresses(f"127.0.0.1:{find_free_port()},{server.address}")
    request = copy.deepcopy(recorded_requests[1]["GeneTestBatch"])
    for _ in range(12):
        assert client.call("GeneTestBatch", request).pack.result_keys


def test_client_rejects_multiline_token(server, monkeypatch):
    monkeypatch.setenv("LOCUSMITH_TOKEN", "a secret of\ntwo lines")
    with pytest.raises(InputError, match="one line of ASCII"):
        Services(server.address).lookup(study="any")
