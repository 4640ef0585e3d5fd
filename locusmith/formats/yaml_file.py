"""Read YAML files without implicit type conversion, rejecting duplicate keys."""

from pathlib import Path
from typing import Any

import yaml

from locusmith.errors import InputError
from locusmith.read_errors import translate_read_errors


def read_yaml(path: Path) -> Any:
    """Return the document in `path` with every scalar as a string, so 0012 and NO are unchanged."""
    try:
        with translate_read_errors(path):
            return yaml.load(path.read_bytes(), _UniqueKeyLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


class _UniqueKeyLoader(yaml.BaseLoader):
    """Rejects duplicate keys. PyYAML keeps the last, so an omitted list dash would drop a study."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen_keys = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen_keys:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is repeated", key.start_mark)
            seen_keys.add(key.value)
        merged = mapping.pop("<<", {})
        return (merged if isinstance(merged, dict) else {"<<": merged}) | mapping
