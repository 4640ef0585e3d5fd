import pytest

from locusmith_services.constants import SERVICES
from tests.support.servers import find_free_port, run_grpc_server


@pytest.fixture(scope="session")
def server(recorded_requests):
    metrics = f"127.0.0.1:{find_free_port()}"
    with run_grpc_server(recorded_requests[0].location, *SERVICES, metrics=metrics) as server:
        server.metrics = metrics
        yield server
