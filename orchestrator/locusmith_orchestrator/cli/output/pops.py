"""The output of `locusmith pops`."""

import sys

from locusmith.formats.tabular.tsv import write_tsv
from locusmith.store.reader import Store
from locusmith_orchestrator.console import print_messages
from locusmith_orchestrator.stages.names import StageName

_MAX_GENE_COUNT = 20
_MAX_CLUSTER_COUNT = 5


def print_pops(store: Store, study_id: str) -> None:
    """Print the top genes of `study_id` to standard output, and messages to standard error."""
    study = store.table("studies", studies=[study_id]).iloc[0]
    exclusions = f" ({study['set_aside_reasons']})" if study["rows_set_aside"] else ""
    lines = [
        f"{study_id}: {study['rows_used']:,} of {study['rows_read']:,} genes used{exclusions}."
    ]
    lines += [f"  {text}" for text in store.table("notes", studies=[study_id])["text"]]
    record = next(record for record in store.manifest.studies if record.study_id == study_id)
    if StageName.POPS not in record.stage_configs:
        lines.append("  No PoPS: it needs --features.")
    clusters = store.table("pops_clusters", studies=[study_id]).head(_MAX_CLUSTER_COUNT)
    for cluster, features in zip(clusters["cluster"], clusters["top_features"], strict=True):
        lines.append(f"Feature cluster {cluster}: {features}")
    enrichments = store.table("enrichments", studies=[study_id]).query("rank == 1")
    lines += [
        f"Most enriched in {source}: {feature} (FDR {fdr:.2g})"
        for source, feature, fdr in enrichments[["source", "feature", "fdr"]].to_numpy()
    ]
    print_messages(*lines, f"To read all the scores: locusmith export {store.location} pops")
    top_genes = store.table("pops", studies=[study_id]).nlargest(_MAX_GENE_COUNT, "score")
    write_tsv(top_genes[["gene_id", "symbol", "score"]], sys.stdout)
