"""The annotation's genes and their aliases, for imports that refer to genes by name."""

from functools import cached_property

import pandas as pd

from locusmith.reference.gene_ids import read_aliases
from locusmith.settings.genes import PopsInputs
from locusmith.store.keys import RESULT_KEY
from locusmith.store.tables.reference import GENES
from locusmith_orchestrator.inputs.context import InputContext


class GeneNames:
    """Loads lazily, so that an import that is already in the store reads nothing."""

    def __init__(self, context: InputContext) -> None:
        self._results = context.transaction.results
        self._genes_key = context.references.genes_key
        self._alias_path = path = context.config[PopsInputs].gene_ids
        # An import that uses these names lists `files` with its inputs and hashes `version`.
        self.files = [path] if path else []
        self.version = (self._genes_key, path and context.transaction.compute_digest(path))

    @cached_property
    def genes(self) -> pd.DataFrame:
        return self._results.read_frame(GENES, [self._genes_key]).drop(columns=RESULT_KEY)

    @cached_property
    def aliases(self) -> pd.Series | None:
        return read_aliases(self._alias_path, self.genes) if self._alias_path else None
