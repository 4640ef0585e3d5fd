"""A local disk cache for input files on S3."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from platformdirs.unix import Unix

from locusmith.errors import InputError
from locusmith.ingest.study_file import StudyFile
from locusmith.store.keys import compute_result_key
from locusmith_orchestrator.config.temporary_inputs import (
    STANDARD_INPUT_NAMES,
    copy_standard_input,
    ensure_regular_file,
)

# A file with one of these suffixes is downloaded with the other files of its set.
_FILE_SET_SUFFIX = re.compile(r"\.(bed|bim|fam|pgen|pgen\.zst|pvar|psam|bgen|npz|db|pos)$")
_MTIME_TOLERANCE_SECONDS = 1e-4  # allows for rounding by the file system


def resolve_input_path(path: str | Path, directory: Path = Path()) -> Path:
    """Return the local path of `path`, relative to `directory`, downloading it if it is on S3.

    A pipe, standard input or one sheet of a workbook is copied to a temporary file.
    """
    if str(path) in STANDARD_INPUT_NAMES:
        return copy_standard_input()
    # `Path` collapses the double slash of a URL.
    if url := re.fullmatch(r"s3:/+(.+)", str(path)):
        local_path = _get_cache_directory() / url[1]
    else:
        local_path = directory / Path(path).expanduser()
    if local_path.is_relative_to(_get_cache_directory()):
        local_path = Path(os.path.normpath(local_path))
        if not (name := _get_remote_name(local_path)):
            raise InputError(f"{path} resolves outside its bucket.")
        _download_objects(name, local_path.parent)
    return ensure_regular_file(local_path)


def _get_remote_name(path: Path) -> str | None:
    """Return `bucket/key` if `path` is in the cache, otherwise None."""
    root = _get_cache_directory()
    is_cached = path.is_relative_to(root) and len(path.relative_to(root).parts) > 1
    return path.relative_to(root).as_posix() if is_cached else None


def get_remote_names(study: StudyFile) -> dict[Path, str]:
    """Return `bucket/key` for each of the files of `study` that is in the cache."""
    paths = (
        path
        for file in study.list_files()
        for path in (file.path, file.settings.known_hits)
        if path
    )
    return {path: name for path in paths if (name := _get_remote_name(path))}


@contextmanager
def download_missing_files(study: StudyFile, remote_names: dict[Path, str]) -> Iterator[StudyFile]:
    """Yield `study` with temporary copies of the `remote_names` missing on this worker."""
    with tempfile.TemporaryDirectory() as directory:

        def ensure_local_copy(path: Path) -> Path:
            if path not in remote_names or path.exists():
                return path
            local_path = Path(directory, remote_names[path])
            _download_objects(remote_names[path], local_path.parent)
            return local_path

        def localise_study(study: StudyFile) -> StudyFile:
            known_hits = study.settings.known_hits and ensure_local_copy(study.settings.known_hits)
            return replace(
                study,
                path=ensure_local_copy(study.path),
                settings=replace(study.settings, known_hits=known_hits),
                cohorts=tuple(replace(c, study=localise_study(c.study)) for c in study.cohorts),
            )

        yield localise_study(study)


def _get_cache_directory() -> Path:
    # The XDG layout on every platform, as documented: $XDG_CACHE_HOME or ~/.cache.
    root = Unix("locusmith").user_cache_path / "s3"
    return root / compute_result_key(os.environ.get("AWS_ENDPOINT_URL"))


def _download_objects(name: str, directory: Path) -> None:
    """Mirror an object or prefix, with companion files such as its .bim or meta.yaml."""
    from locusmith.store.backends.s3 import S3ObjectStore

    remote = PurePosixPath(name)
    bucket, stem = S3ObjectStore(f"s3://{remote.parent}"), _FILE_SET_SUFFIX.sub("", remote.name)
    is_in_file_set = re.compile(rf"{re.escape(stem)}([./].*|-meta\.yaml)?").fullmatch
    remote_objects = {
        directory / key: (key, modified)
        for key, modified in bucket.list_objects(stem).items()
        if is_in_file_set(key) and not key.endswith("/") and ".." not in key.split("/")
    }
    if not remote_objects:
        raise InputError(f"s3://{name}: no such object.")
    for path in [*directory.glob("*"), *(directory / stem).rglob("*")]:
        is_stale = path not in remote_objects and is_in_file_set(
            path.relative_to(directory).as_posix()
        )
        if is_stale and path.is_file() and path.suffix != ".partial":
            path.unlink(missing_ok=True)
    for path, (key, modified) in remote_objects.items():
        if not path.exists() or abs(path.stat().st_mtime - modified) > _MTIME_TOLERANCE_SECONDS:
            bucket.download_object(key, path)
            os.utime(path, (modified, modified))
