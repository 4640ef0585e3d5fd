"""A store that exists for one direct call, so that direct RPCs can reuse the batch RPCs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from locusmith.errors import InputError
from locusmith.genome.builds import Build
from locusmith.ingest.harmonise.pipeline import Target
from locusmith.ingest.study import ingest_study
from locusmith.reference.ancestries import Ancestries
from locusmith.reference.panel import get_chunk_key
from locusmith.reference.panel_index import PanelIndex
from locusmith.settings.finemap import LocusSettings
from locusmith.settings.study import Content
from locusmith.store.backends.factory import open_object_store
from locusmith.store.keys import RESULT_KEY, compute_result_key
from locusmith.store.packs import Results, write_pack
from locusmith.store.query.sorting import sort_rows
from locusmith.store.schema import Tables
from locusmith.store.tables.public import PUBLIC_TABLES
from locusmith.store.tables.reference import CHUNK_ORIGINS, GENOTYPES, PANEL_VARIANTS
from locusmith.store.tables.study import STUDIES
from locusmith_services.direct.messages import write_panel_files, write_study_file
from locusmith_services.rpc.messages import decode_pack, encode_pack
from locusmith_services.rpc.registry import RPCS, create_service
from locusmith_services.v1 import inline_pb2 as pb


class TemporaryStore:
    """A store under `directory` that initially contains `panel`, with result key `panel_key`."""

    def __init__(self, directory: Path, panel: pb.Panel) -> None:
        if panel.build not in list(Build):
            raise InputError(f"panel.build must be {' or '.join(Build)}.")
        build = Build(panel.build)
        self._directory, self._chrom = directory, panel.variants.chrom
        self._results = Results(open_object_store(str(directory / "store")))
        self._keys: list[str] = []
        source = write_panel_files(panel, build, directory / "panel")
        panel_tables = source.build_index()
        self.panel_key = self.add_tables("panel", panel_tables)
        for _, origin in panel_tables[CHUNK_ORIGINS].iterrows():
            key = get_chunk_key(self.panel_key, self._chrom, int(origin["chunk"]))
            self._write_result(
                key, {GENOTYPES: pd.DataFrame({"calls": [source.read_chunk(origin)]})}
            )
        self._target = Target(
            build,
            PanelIndex.from_frame(
                "given", panel_tables[PANEL_VARIANTS], Ancestries.from_tables(panel_tables)
            ),
        )

    def add_tables(self, name: str, tables: Tables) -> str:
        """Store `tables` under the unique `name`, and return their result key."""
        return self._write_result(compute_result_key(name), tables)

    def add_study(self, study_id: str, study: pb.Study, *, require_full: bool = False) -> str:
        """Ingest `study`, and return its result key.

        With `require_full`, reject a study that is filtered to its significant variants.
        """
        if study.variants.chrom != self._chrom:
            raise InputError(f"{study_id} and the panel must be on the same chromosome.")
        file = write_study_file(study, self._directory / f"{study_id}.parquet")
        tables = ingest_study(file, self._target, LocusSettings())
        if require_full and tables[STUDIES]["content"].item() != Content.FULL:
            raise InputError(
                f"{study_id} appears to contain only significant variants. Pass all variants."
            )
        return self.add_tables(study_id, tables)

    def run_job(self, rpc_name: str, study_id: str, job_fields: dict[str, Any]) -> str:
        """Run one job with `job_fields` through the batch RPC `rpc_name`. Return its result key."""
        key, rpc = compute_result_key(f"{rpc_name} {study_id}"), RPCS[rpc_name]
        request = rpc.request_type(
            jobs=[{"result_key": key, "study_id": study_id, "chrom": self._chrom, **job_fields}],
            inputs=map(encode_pack, self._results.get_packs(self._keys)),
        )
        service = create_service(rpc.service, self._results.object_store)
        self._results.add_pack(decode_pack(getattr(service, rpc_name)(request).pack))
        self._keys.append(key)
        return key

    def export_tables(self) -> list[pb.Table]:
        """Return every public table that has rows, sorted, as messages."""
        messages = []
        for name, table in PUBLIC_TABLES.items():
            rows = self._results.read_arrow(table, self._keys).drop_columns(RESULT_KEY)
            if len(rows):
                messages.append(pb.Table(name=name, rows=sort_rows(rows, table).to_pylist()))
        return messages

    def _write_result(self, key: str, tables: Tables) -> str:
        self._results.add_pack(write_pack(self._results.object_store, {key: tables}))
        self._keys.append(key)
        return key


@contextmanager
def open_temporary_store(panel: pb.Panel) -> Iterator[TemporaryStore]:
    """Yield a TemporaryStore that contains `panel`, and delete it on exit."""
    with TemporaryDirectory() as directory:
        try:
            yield TemporaryStore(Path(directory), panel)
        except InputError as error:
            # Each temporary file is named after a request field, which is what the client knows.
            message = str(error).replace(f"{directory}/", "").replace(".parquet", "")
            raise InputError(message) from None
