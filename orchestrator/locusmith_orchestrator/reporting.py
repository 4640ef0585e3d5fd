"""Keeps a store's report up to date after a command changes the store."""

import re
from collections.abc import Collection

from locusmith.errors import CorruptionError
from locusmith.report.page import GENERATOR_TAG
from locusmith.report.selection import select_default_studies
from locusmith.report.writer import PAGE_KEY, write_report
from locusmith.store.backends.base import ObjectStore
from locusmith.store.maintenance import invalidate_shards
from locusmith.store.reader import Store
from locusmith_orchestrator.console import print_messages, print_report_location


def update_report(store: Store, preferred_ids: Collection[str] = ()) -> None:
    """Write the default report of `store`, without the GWAS whose stored data is corrupt."""
    study_ids: list[str] = []
    known_shards: set[str] = set()
    while True:
        try:
            print_report_location(write_report(store, studies=study_ids, preferred=preferred_ids))
            return
        except CorruptionError as error:
            intact_keys = invalidate_shards(
                store.results.object_store, [error.shard]
            ).get_result_keys()
            studies = select_default_studies(store, preferred_ids)
            study_ids = [study.study_id for study in studies if study.key in intact_keys]
            if error.shard in known_shards or not study_ids:
                print_messages(f"The results are published, but the report is not updated. {error}")
                return
            known_shards.add(error.shard)


def list_report_objects(object_store: ObjectStore) -> list[str]:
    """Return the keys of the report's data files and page, or none if there is no report."""
    page = object_store.get_object(PAGE_KEY)
    if page is None or GENERATOR_TAG not in page.data:
        return []
    keys = object_store.list_objects("report/data/")
    return [*(key for key in keys if re.search(r"/[0-9a-f]{24}\.js$", key)), PAGE_KEY]
