"""Import of TWAS weights."""

from functools import partial
from pathlib import Path

from locusmith.errors import InputError
from locusmith.formats.annotation.twas_weights import list_weight_files
from locusmith.ingest.twas_weights import build_weight_variant_index, ingest_twas_weights
from locusmith.settings.coloc import TwasInputs
from locusmith.store.keys import RESULT_KEY, compute_result_key
from locusmith.store.schema import Tables
from locusmith.store.tables.reference import PANEL_VARIANTS
from locusmith.store.tables.twas import WEIGHT_MODELS, WEIGHTS
from locusmith_orchestrator.inputs.context import InputContext
from locusmith_orchestrator.inputs.gene_names import GeneNames

_WEIGHTS_VERSION = 1


def import_twas_weights(context: InputContext) -> list[str]:
    """Import each --twas file, and return their sorted keys."""
    names = GeneNames(context) if context.references.has_genes else None

    def read_file(path: Path) -> Tables:
        if names is None:
            return ingest_twas_weights(path)
        return ingest_twas_weights(path, names.genes, names.aliases)

    keys = {
        context.transaction.import_files(
            "weights",
            [*list_weight_files(path), *(names.files if names else [])],
            partial(read_file, path),
            _WEIGHTS_VERSION,
            path.name,
            names and names.version,
        )
        for path in context.config[TwasInputs].twas
    }
    return sorted(keys)


def import_weight_variant_index(context: InputContext) -> str:
    """Store the variants of the weights as PANEL_VARIANTS, and return their key.

    They supply the positions for a study that has only rsIDs and no panel.
    """
    weights_keys = import_twas_weights(context)
    results, build = context.transaction.results, context.references.build

    def build_tables() -> Tables:
        models = results.read_frame(WEIGHT_MODELS, weights_keys, columns=["build"])
        keys_on_build = models.loc[models["build"] == build, RESULT_KEY].unique()
        if not len(keys_on_build):
            raise InputError(
                f"A study has no positions, and no --twas weights are on {build} to supply them. "
                "Pass the weights' build as --build, or a panel as --ld."
            )
        return {
            PANEL_VARIANTS: build_weight_variant_index(results.read_frame(WEIGHTS, keys_on_build))
        }

    key = compute_result_key("weights index", weights_keys, build)
    context.transaction.ensure_result(key, build_tables)
    return key
