"""Renders index.html from the styles, the scripts and the data files' names; never user text."""

import json
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from string import Template

# Identifies a page that Locusmith wrote, which is therefore safe to overwrite.
GENERATOR_TAG = b'<meta name="generator" content="Locusmith">'

_ASSETS_DIRECTORY = Path(__file__).with_name("assets")


def render_page(file_index: Mapping[str, object]) -> bytes:
    """Return index.html, with `file_index` embedded as JSON for assets/data.js."""
    # Browsers block module imports from file: URLs, so each module is mapped to a data: URL.
    module_urls = {
        f"report/{path.relative_to(_ASSETS_DIRECTORY).as_posix()}": "data:text/javascript;base64,"
        + b64encode(path.read_bytes()).decode()
        for path in sorted(_ASSETS_DIRECTORY.rglob("*.js"))
    }
    style_paths = sorted(_ASSETS_DIRECTORY.rglob("*.css"))
    page = Template((_ASSETS_DIRECTORY / "index.html").read_text("utf-8")).substitute(
        generator_tag=GENERATOR_TAG.decode(),
        styles="".join(path.read_text("utf-8") for path in style_paths),
        import_map=json.dumps({"imports": module_urls}),
        file_index=json.dumps(file_index),
    )
    return page.encode()
