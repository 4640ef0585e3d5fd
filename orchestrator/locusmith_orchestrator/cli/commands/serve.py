"""`serve`."""

import logging
from contextlib import suppress
from typing import Annotated, Any

import typer

from locusmith.errors import InputError
from locusmith_orchestrator.cli.flags import STORE_HELP, add_flags, parse_settings
from locusmith_services.constants import SERVICES
from locusmith_services.server.settings import ServerSettings

app = typer.Typer()


@app.command("serve")
@add_flags(ServerSettings)
def serve_store(
    services: Annotated[list[str], typer.Argument(help=f"Any of {', '.join(SERVICES)}.")],
    store: Annotated[str, typer.Option(help=STORE_HELP)],
    **options: Any,
) -> None:
    """Serve gRPC requests for a store."""
    from locusmith.store.backends.factory import open_object_store
    from locusmith_services.server.app import run_server

    if invalid_names := set(services) - set(SERVICES):
        raise InputError(
            f"Invalid service {min(invalid_names)!r}: expected any of {', '.join(SERVICES)}."
        )
    settings = parse_settings(ServerSettings, options)
    logger = logging.getLogger("locusmith")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    with (
        suppress(KeyboardInterrupt),
        run_server(services, open_object_store(store), settings) as server,
    ):
        server.wait_for_termination()
