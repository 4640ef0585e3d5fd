"""Extraction of selected files from a zip or tar archive."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, cast

from locusmith.errors import InputError

_MAX_LISTED_MEMBERS = 60

type _MemberOpener = Callable[[str], IO[bytes] | None]


@dataclass(frozen=True)
class _Member:
    path: str  # inside the archive
    size_bytes: int

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def extract_members(archive: Path, patterns: list[str], output_directory: Path) -> list[Path]:
    """Extract the regular files whose base names match `patterns`, and return their paths.

    Matching is case-insensitive. Only file contents are copied, without directories, links or
    modes, so no member can be written outside `output_directory`. A corrupt `archive` is deleted.
    """
    try:
        with _open_archive(archive) as (members, open_member):
            selected = _select_members(archive, members, patterns, output_directory)
            for name, member in selected.items():
                with (
                    cast(IO[bytes], open_member(member.path)) as source,
                    (output_directory / name).open("wb") as target,
                ):
                    shutil.copyfileobj(source, target)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()  # so that the next attempt downloads it again
        raise InputError(f"{archive.name}: corrupt archive ({error}). It was deleted.") from None
    return [output_directory / name for name in selected]


@contextmanager
def _open_archive(archive: Path) -> Iterator[tuple[list[_Member], _MemberOpener]]:
    """Yield the regular files of `archive`, and a function that opens one by its path."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zip_file:
            entries = [entry for entry in zip_file.infolist() if not entry.is_dir()]
            yield [_Member(entry.filename, entry.file_size) for entry in entries], zip_file.open
    else:
        with tarfile.open(archive) as tar_file:
            members = [_Member(entry.name, entry.size) for entry in tar_file if entry.isfile()]
            yield members, tar_file.extractfile


def _select_members(
    archive: Path, members: Iterable[_Member], patterns: list[str], output_directory: Path
) -> dict[str, _Member]:
    """Return the non-hidden `members` that match `patterns`, by base name."""
    visible = [member for member in members if not member.name.startswith(".")]
    selected: dict[str, _Member] = {}
    free_bytes = shutil.disk_usage(output_directory).free
    for pattern in patterns:
        matches = [
            member for member in visible if fnmatchcase(member.name.lower(), pattern.lower())
        ]
        if not matches:
            suffix = Path(pattern).suffix
            names = sorted(member.name for member in visible if member.name.endswith(suffix))
            raise InputError(
                f"{archive.name}: no member matches {pattern}. "
                f"Available: {', '.join(names[:_MAX_LISTED_MEMBERS])}"
            )
        for member in matches:
            if selected.setdefault(member.name, member).path != member.path:
                raise InputError(f"{archive.name} contains two files named {member.name}.")
            free_bytes -= member.size_bytes
            if free_bytes < 0:
                raise InputError(
                    f"{archive.name}: not enough disk space in {output_directory} to extract "
                    f"{member.name}."
                )
    return selected
