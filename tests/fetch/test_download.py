import gzip
import random
from types import SimpleNamespace

import pytest

from locusmith.errors import InputError, UnavailableError
from locusmith.fetch import download
from locusmith.fetch.archives import extract_members
from locusmith.fetch.download import Downloader, RemoteFile
from locusmith.fetch.files import read_checksums
from locusmith.fetch.sources import Host
from tests.fetch.http_server import compute_md5
from tests.fetch.public_files import build_tar, build_zip

DATA = random.Random(0).randbytes(10_000)
UNAVAILABLE = (503, {})


@pytest.fixture
def download_bytes(server, tmp_path):
    server.files["file"] = DATA

    def download_bytes(checksum=None, name="file"):
        return (
            Downloader()
            .download_file(RemoteFile(f"{server.url}/{name}", checksum), tmp_path)
            .read_bytes()
        )

    return download_bytes


@pytest.fixture
def interrupt_download(server, download_bytes, tmp_path):
    def interrupt_download():
        server.injected_failures["file"] = [
            4_000,
            UNAVAILABLE,
            UNAVAILABLE,
        ]  # the minimum number of attempts is two
        with pytest.raises(UnavailableError, match=r"503.*again to resume"):
            download_bytes()
        assert not (tmp_path / "file").exists()
        server.requests.clear()

    return interrupt_download


@pytest.fixture
def clock(monkeypatch):
    """A fake clock for the downloader, which advances only in `sleep`."""
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(download, "time", clock)
    return clock


def test_download_resumes_after_dropped_connection(server, download_bytes, tmp_path):
    server.injected_failures["file"] = [3_000, 2_000]
    assert download_bytes() == DATA
    assert server.get_range_headers() == [None, "bytes=3000-", "bytes=5000-"]
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_download_resumes_in_later_command(server, download_bytes, interrupt_download):
    interrupt_download()
    assert download_bytes() == DATA
    assert server.get_range_headers() == ["bytes=4000-"]


def test_download_restarts_when_remote_file_changes(server, download_bytes, interrupt_download):
    interrupt_download()
    server.files["file"] = DATA[::-1]
    assert download_bytes() == DATA[::-1]


def test_download_without_etag_resumes_only_with_checksum(
    server, download_bytes, interrupt_download
):
    server.has_etags = False
    interrupt_download()
    server.injected_failures["file"] = [5_000]
    assert download_bytes(compute_md5(DATA)) == DATA
    assert server.get_range_headers() == ["bytes=4000-", "bytes=9000-"]
    server.files["other"], server.injected_failures["other"] = DATA, [4_000]
    assert download_bytes(name="other") == DATA
    assert server.get_range_headers("other") == [None, None]


def test_download_restarts_when_server_ignores_ranges(server, download_bytes, interrupt_download):
    server.has_ranges = False
    interrupt_download()
    assert download_bytes() == DATA


@pytest.mark.parametrize(
    ("partial_content", "expected_ranges"),
    [
        (bytes(4_000), ["bytes=4000-", None]),
        (DATA + b"more", ["bytes=10004-", None]),
        (DATA, ["bytes=10000-"]),
    ],
    ids=["corrupt", "too long", "complete"],
)
def test_download_verifies_existing_partial_file(
    server, download_bytes, interrupt_download, tmp_path, partial_content, expected_ranges
):
    interrupt_download()
    (tmp_path / "file.partial").write_bytes(partial_content)
    assert download_bytes(compute_md5(DATA)) == DATA
    assert server.get_range_headers() == expected_ranges


@pytest.mark.parametrize(
    ("name", "data", "checksum", "message"),
    [
        ("file", DATA, compute_md5(b"other"), "md5 is .*, expected"),
        ("file", DATA, "0" * 64, "sha256 is .*, expected"),
        ("file.gz", gzip.compress(DATA)[:-20], None, "corrupt gzip"),
        ("file.gz", gzip.compress(DATA).replace(DATA[50:60], bytes(10)), None, "corrupt gzip"),
        ("file", b"\n<!DOCTYPE html><p>We have moved", None, "web page"),
        ("file", b"", None, "empty"),
    ],
    ids=["md5", "sha256", "truncated", "flipped", "page", "empty"],
)
def test_download_rejects_and_deletes_corrupt_file(
    server, download_bytes, tmp_path, name, data, checksum, message
):
    server.files[name] = data
    with pytest.raises(InputError, match=message):
        download_bytes(checksum, name)
    assert not list(tmp_path.iterdir())


def test_download_without_content_length_requires_checksum(server, download_bytes):
    server.has_lengths = False
    with pytest.raises(InputError, match="no Content-Length"):
        download_bytes()
    assert download_bytes(compute_md5(DATA)) == DATA


def test_download_follows_redirects_with_range_header(server, download_bytes):
    server.injected_failures = {"old": [(302, {"Location": "/file"})] * 2, "file": [4_000]}
    assert download_bytes(name="old") == DATA
    assert server.get_range_headers("file") == [None, "bytes=4000-"]


def test_download_reports_forbidden_status(server, download_bytes):
    server.injected_failures["file"] = [(403, {})]
    with pytest.raises(InputError, match="403 Forbidden"):
        download_bytes()


def test_downloader_applies_host_rate_limit(server, clock):
    server.files["slow/file"] = DATA
    downloader = Downloader([Host(url=f"{server.url}/slow", seconds_between_requests=2)])
    assert [downloader.fetch_size(f"{server.url}/slow/file") for _ in range(3)] == [len(DATA)] * 3
    assert clock.now == 104


def test_downloader_honours_retry_after(server, download_bytes, clock, monkeypatch):
    monkeypatch.setenv("LOCUSMITH_RETRY_SECONDS", "0.1")
    server.injected_failures["file"] = [(429, {"Retry-After": "30"})]
    assert download_bytes() == DATA
    assert clock.now == 130


def test_downloader_uses_environment_proxy(server, tmp_path, monkeypatch):
    server.files["file"] = DATA
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:p%40ss@"))
    assert (
        Downloader().download_file(RemoteFile(f"{server.url}/file"), tmp_path).read_bytes() == DATA
    )
    assert server.requests[0][2]["Proxy-Authorization"] == "Basic bWU6cEBzcw=="


def test_read_checksums_accepts_either_column_order(tmp_path):
    a, b, c = (compute_md5(bytes(n)) for n in range(3))
    (tmp_path / "list").write_text(f"# title\n{a}  /x/a.gz\r\nb.vcf.gz\t{b.upper()}\n{c} *c d\n")
    assert read_checksums(tmp_path / "list") == {"a.gz": a, "b.vcf.gz": b, "c d": c}


@pytest.mark.parametrize(("name", "build_archive"), [("a.tar", build_tar), ("a.zip", build_zip)])
def test_extract_members_writes_only_into_output_directory(tmp_path, name, build_archive):
    members = {"../up.gmt": b"1", f"{tmp_path}/root.gmt": b"2", "in/deep.gmt": b"3", "other": b"4"}
    members |= {"link.gmt": "../a.tar"} if build_archive is build_tar else {}
    (tmp_path / name).write_bytes(build_archive(members))
    (output_directory := tmp_path / "out").mkdir()
    extracted = extract_members(tmp_path / name, ["*.GMT"], output_directory)
    assert [path.read_text() for path in extracted] == ["1", "2", "3"]
    assert set(tmp_path.rglob("*")) == {tmp_path / name, output_directory, *extracted}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (build_zip({"a.gmt": DATA})[:-30], "corrupt archive"),
        (build_zip({"a.gmt": DATA}).replace(DATA[:9], bytes(9)), "corrupt archive"),
        (build_zip({"a.gmt": "1", "b/a.gmt": "2"}), "two files named"),
        (build_zip({"a.txt": "1"}), "no member matches"),
    ],
    ids=["truncated", "flipped", "duplicate", "absent"],
)
def test_extract_members_rejects_invalid_archive(tmp_path, data, message):
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(InputError, match=message):
        extract_members(tmp_path / "a.zip", ["*.gmt"], tmp_path)
