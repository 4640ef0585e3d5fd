"""A run's write access to the store: adding results, checkpointing and publishing."""

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from locusmith.errors import InputError
from locusmith.genome.builds import Build
from locusmith.read_errors import translate_read_errors
from locusmith.store.backends.base import ObjectStore
from locusmith.store.history import RunRecord, read_record_chain, write_run
from locusmith.store.keys import compute_result_key
from locusmith.store.maintenance import find_corrupt_shards, invalidate_shards, require_new_store
from locusmith.store.manifest import Manifest, StudyRecord, read_manifest, update_manifest
from locusmith.store.packs import Pack, Results, write_pack
from locusmith.store.schema import Tables
from locusmith.threads import map_in_threads

_MIN_CHECKPOINT_INTERVAL_SECONDS = 1
# The interval grows with the manifest, so that checkpoints take at most this fraction of a run.
_MAX_CHECKPOINT_TIME_FRACTION = 0.02


class StoreTransaction:
    """The changes of run `run_id`, which are invisible to readers until `publish_studies`.

    Opening a transaction invalidates the results in missing or corrupt shards.
    """

    def __init__(self, object_store: ObjectStore, run_id: str) -> None:
        self.object_store, self.run_id = object_store, run_id
        self.results = Results(object_store)
        self.input_keys: set[str] = set()  # the results that the planned jobs read
        self._unsaved_packs: list[Pack] = []
        self._digests: dict[str, str] = {}
        self._references: dict[str, dict[str, str]] = {}
        self._next_checkpoint_time = time.monotonic() + _MIN_CHECKPOINT_INTERVAL_SECONDS
        manifest = read_manifest(object_store)
        if not (manifest.revision or manifest.packs):
            require_new_store(object_store, run_id)
        if corrupt_shards := find_corrupt_shards(object_store, manifest):
            manifest = invalidate_shards(object_store, corrupt_shards)
        self._load_manifest(manifest)

    def compute_digest(self, path: Path) -> str:
        """Return the SHA-256 of `path`, cached until the file's size or timestamps change."""
        with translate_read_errors(path):
            stat = path.stat()
            cache_key = compute_result_key(
                str(path.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
            )
            if cache_key not in self._digests:
                with path.open("rb") as file:
                    self._digests[cache_key] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[cache_key]

    def import_files(
        self, kind: str, files: Sequence[Path], read_tables: Callable[[], Tables], *settings: object
    ) -> str:
        """Return the result key of a reference, calling `read_tables` unless it is already stored.

        The key hashes `kind`, the contents of `files`, and `settings`, which must include every
        other value that the tables depend on, such as the reader's version.
        """
        digests = map_in_threads(self.compute_digest, files)
        key = compute_result_key(kind, digests, *settings)
        self.ensure_result(key, read_tables)
        self._references[key] = dict(zip((path.name for path in files), digests, strict=True))
        return key

    def get_source_digests(self, key: str) -> set[str]:
        """Return the SHA-256 of each file that the reference `key` was imported from."""
        return set((self._references.get(key) or self.manifest.references.get(key, {})).values())

    def ensure_result(self, key: str, build_tables: Callable[[], Tables]) -> None:
        """Store the output of `build_tables` as result `key`, unless that result exists."""
        if key not in self.results:
            self.add_pack(write_pack(self.object_store, {key: build_tables()}))

    def add_pack(self, pack: Pack) -> None:
        """Make `pack` readable through `results`, and include it in the next checkpoint."""
        self.results.add_pack(pack)
        self._unsaved_packs.append(pack)

    def save_checkpoint(self, *, force: bool = False) -> None:
        """Append new packs to the manifest, unpublished, so that a killed run can resume.

        Checkpoints are rate-limited unless `force` is set.
        """
        start = time.monotonic()
        if self._unsaved_packs and (force or start > self._next_checkpoint_time):
            self._commit_changes(lambda _: None)
            interval = (time.monotonic() - start) / _MAX_CHECKPOINT_TIME_FRACTION
            self._next_checkpoint_time = start + max(interval, _MIN_CHECKPOINT_INTERVAL_SECONDS)

    def read_last_run(self) -> RunRecord | None:
        """Return the record of the published run, or None if it is missing or unreadable."""
        try:
            run_ids = self.manifest.runs
            return next(read_record_chain(self.object_store, run_ids[-1])) if run_ids else None
        except InputError:
            return None

    def publish_studies(
        self,
        studies: list[StudyRecord],
        previous_studies: list[StudyRecord],
        build: Build | None,
        method_versions: dict[str, str],
    ) -> bool:
        """Replace the published `previous_studies` with `studies`, atomically.

        Return False if a concurrent run has published other studies; the caller must plan again.
        """
        if studies != previous_studies:
            # A run record without a manifest would be detected as corruption.
            self.save_checkpoint(force=True)
            if self.manifest.studies != previous_studies:
                return self.manifest.studies == studies
            write_run(
                self.object_store,
                self.run_id,
                studies,
                self.input_keys,
                method_versions,
                base=self.read_last_run(),
                base_studies=previous_studies,
            )
        referenced_keys = self.input_keys.union(*(study.get_result_keys() for study in studies))
        used_keys = {key for key in referenced_keys if key in self.results}

        def replace_studies(manifest: Manifest) -> None:
            # Garbage collection may have pruned results that this run reused.
            _append_packs(manifest, self.results.get_packs(used_keys - manifest.get_result_keys()))
            if manifest.studies == previous_studies and studies != previous_studies:
                manifest.studies, manifest.build = studies, build or manifest.build
                manifest.runs.append(self.run_id)

        self._commit_changes(replace_studies)
        return self.manifest.studies == studies

    def discard_unsaved_packs(self) -> None:
        """Delete the shards written since the last checkpoint, which no other run can reference."""
        for pack in self._unsaved_packs:
            for shard in pack.shards.values():
                self.object_store.delete_object(shard)
        self._unsaved_packs.clear()

    def _commit_changes(self, mutate: Callable[[Manifest], None]) -> None:
        def apply_changes(manifest: Manifest) -> None:
            _append_packs(manifest, self._unsaved_packs)
            manifest.digests |= self._digests
            manifest.references = self._references | manifest.references
            mutate(manifest)

        self._load_manifest(update_manifest(self.object_store, apply_changes))
        self._unsaved_packs.clear()

    def _load_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._digests |= manifest.digests
        for pack in manifest.packs:
            if manifest.is_pack_intact(pack):
                self.results.add_pack(pack)
            else:
                self.results.add_corrupt_pack(pack)


def _append_packs(manifest: Manifest, packs: Iterable[Pack]) -> None:
    """Append the intact `packs` that contain a result that `manifest` does not list."""
    listed_keys = manifest.get_result_keys()
    manifest.packs += [
        pack
        for pack in packs
        if manifest.is_pack_intact(pack) and not listed_keys.issuperset(pack.result_keys)
    ]
