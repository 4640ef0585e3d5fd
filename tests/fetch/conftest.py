import socket

import pytest

from tests.fetch.http_server import LocalHttpServer
from tests.fetch.public_files import build_mirror_files


@pytest.fixture(autouse=True)
def restrict_to_loopback(monkeypatch, tmp_path):
    """A mistake in a test must not reach a public host."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *args, **options):
        assert host == "127.0.0.1"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("LOCUSMITH_RETRY_SECONDS", "0")


@pytest.fixture
def server():
    with LocalHttpServer({}) as http_server:
        yield http_server


@pytest.fixture(scope="session")
def public_files(dataset_directory, tmp_path_factory):
    return build_mirror_files(dataset_directory, tmp_path_factory.mktemp("public"))


@pytest.fixture
def mirror_server(public_files, tmp_path, monkeypatch):
    """Serve the files of every public host. `sources` is the path of a matching sources file."""
    with LocalHttpServer(dict(public_files)) as http_server:
        http_server.sources = http_server.write_sources(tmp_path / "mirror.yaml")
        # The shipped addresses are all https, so a command that fell back on one would stop here.
        monkeypatch.setenv("https_proxy", http_server.url)
        yield http_server
