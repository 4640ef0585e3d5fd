"""Plans the report's data files. A file's name is a hash of its inputs, so it is written once."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from locusmith.genome.builds import CHROMOSOMES
from locusmith.report.data.chromosome import ChromosomeDataBuilder
from locusmith.report.data.genome import (
    build_association_data,
    build_gene_results,
    build_hits,
    build_qtl_genes,
)
from locusmith.report.data.overview import build_overview, build_search_index
from locusmith.report.data.tables import ReportTables
from locusmith.report.data.targets import TargetDataBuilder
from locusmith.report.data.trait_tables import TraitTables
from locusmith.report.selection import Selection, list_qtl_studies
from locusmith.store.keys import compute_result_key
from locusmith.store.reader import Store

_REPORT_PACKAGE_DIRECTORY = Path(__file__).parents[1]

type DataBuilder = Callable[[], object]


@dataclass(frozen=True)
class DataFilePlan:
    """The data files of a report."""

    builders: dict[str, DataBuilder]  # by file name
    file_index: dict[str, object]  # the same names, nested as assets/data.js looks them up


def plan_data_files(store: Store, selection: Selection) -> DataFilePlan:
    """Return the data files for `selection`. No table is read until a builder runs."""
    studies, signal_ids = selection.studies, selection.signal_ids
    tables = (
        ReportTables(store, studies)
        if signal_ids is None
        else TraitTables(store, studies, signal_ids)
    )
    selection_key = compute_result_key("selection", signal_ids)
    builders: dict[str, DataBuilder] = {}

    def add_file(kind: str, builder: DataBuilder, *inputs: object) -> str:
        name = compute_result_key(kind, _compute_source_digest(), selection_key, inputs)
        builders[name] = builder
        return name

    # A pair is stored with the later of its two studies, so a signal's pairs may be in any study.
    coloc_keys = defaultdict(list)
    for study in store.manifest.studies:
        for chrom, key in study.results.get("coloc", {}).items():
            coloc_keys[chrom].append(key)
    chromosome_builder = ChromosomeDataBuilder(tables)
    chromosome_files = defaultdict[str, dict[str, str]](dict)
    for chrom in CHROMOSOMES:
        for study in studies:
            if chrom in study.results.get("finemap", {}):
                stage_keys = [keys.get(chrom) or keys.get("") for keys in study.results.values()]
                inputs = (study.key, chrom, stage_keys, coloc_keys[chrom], tables.annotation_keys)
                builder = partial(chromosome_builder.build_data, study, chrom)
                chromosome_files[study.study_id][chrom] = add_file("chromosome", builder, *inputs)
    # These files depend on every study of the store.
    store_key = compute_result_key(
        "store",
        [study.get_result_keys() for study in store.manifest.studies],
        [study.study_id for study in studies],
    )
    targets = TargetDataBuilder(tables)
    file_index: dict[str, object] = {
        "overview": add_file("overview", partial(build_overview, tables), store_key),
        "search": add_file("search", partial(build_search_index, tables), store_key),
        "sharedQtls": add_file("shared QTLs", targets.build_shared_qtls, store_key),
        "geneEvidence": {
            chrom: add_file(
                "gene evidence", partial(targets.build_gene_data, chrom), store_key, chrom
            )
            for chrom in CHROMOSOMES
        },
        "qtlGenes": [
            add_file(
                "QTL genes",
                partial(build_qtl_genes, tables, study),
                study.results.get("finemap"),
                tables.annotation_keys,
            )
            for study in list_qtl_studies(store)
        ],
        "studies": [
            {
                "association": add_file(
                    "association", partial(build_association_data, tables, study), study.key
                ),
                "hits": add_file("hits", partial(build_hits, tables, study), study.key),
                "genes": add_file(
                    "genes", partial(build_gene_results, tables, study), study.get_result_keys()
                ),
                "targets": add_file(
                    "targets", partial(targets.build_study_data, study), store_key, study.study_id
                ),
                "chromosomes": chromosome_files[study.study_id],
            }
            for study in studies
        ],
    }
    return DataFilePlan(builders, file_index)


@cache
def _compute_source_digest() -> str:
    """Return a hash of the report's code, so that a page never loads another version's data."""
    paths = [*_REPORT_PACKAGE_DIRECTORY.rglob("*.py"), *_REPORT_PACKAGE_DIRECTORY.rglob("*.js")]
    sources = b"".join(path.read_bytes() for path in sorted(paths))
    return hashlib.sha256(sources + version("locusmith").encode()).hexdigest()
