"""A server under more load than it accepts."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import psutil

from locusmith_services.constants import SERVICES
from locusmith_services.rpc.registry import RPCS
from locusmith_services.v1.lookup_pb2 import LookupRequest
from tests.support.servers import run_grpc_server

CLIENT_COUNT, DURATION_SECONDS = 64, 60
# Each of the server's threads first loads its libraries' buffers and allocates its heap.
WARM_UP_SECONDS = 30


def test_overloaded_server_has_stable_memory(recorded_requests):
    store, requests = recorded_requests
    calls = [*requests.items(), *[("Lookup", LookupRequest(region="1:1-3000000"))] * len(requests)]

    def run_client(seed):
        rng, outcomes = np.random.default_rng(seed), []
        with grpc.insecure_channel(
            server.address, [("grpc.use_local_subchannel_pool", 1)]
        ) as channel:
            while (start := time.monotonic()) < deadline:
                name, request = calls[rng.integers(len(calls))]
                method = channel.unary_stream(f"/{RPCS[name].full_service_name}/{name}")
                try:
                    list(method(request.SerializeToString(), timeout=DURATION_SECONDS))
                    outcomes.append((name, "OK", time.monotonic() - start))
                except grpc.RpcError as error:
                    outcomes.append(("rejected", error.code().name, time.monotonic() - start))
                    time.sleep(rng.uniform(0.1, 0.5))
        return outcomes

    with (
        run_grpc_server(store.location, *SERVICES) as server,
        ThreadPoolExecutor(CLIENT_COUNT) as pool,
    ):
        deadline = time.monotonic() + WARM_UP_SECONDS + DURATION_SECONDS
        clients, megabytes = pool.map(run_client, range(CLIENT_COUNT)), []
        while time.monotonic() < deadline:
            if deadline - time.monotonic() < DURATION_SECONDS:
                megabytes.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
            time.sleep(0.1)  # most calls are short, and their peaks must be sampled
        outcomes = [outcome for client_outcomes in clients for outcome in client_outcomes]
    for name, count in Counter(name for name, _, _ in outcomes).items():
        times = np.percentile([1000 * t for n, _, t in outcomes if n == name], [50, 95, 99])
        print(f"{name}: {count} calls; p50, p95, p99 = {times.round()} ms")
    peak_megabytes = [max(part) for part in np.array_split(megabytes, 3)]
    print(f"Peak memory in each third of the last minute: {np.round(peak_megabytes)} MB")
    assert {code for _, code, _ in outcomes} == {"OK", "RESOURCE_EXHAUSTED"}
    assert max(peak_megabytes) < 1.1 * peak_megabytes[0]
