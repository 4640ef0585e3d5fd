"""Reading a locus-to-gene model file."""

from pathlib import Path

from locusmith.read_errors import translate_read_errors


def read_model_text(path: Path) -> str:
    """Return the JSON text at `path`, for `load_model`. Raises InputError if it is unreadable."""
    with translate_read_errors(path):
        return path.read_text("utf-8-sig")
