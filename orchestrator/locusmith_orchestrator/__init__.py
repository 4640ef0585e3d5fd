"""Plans, executes and publishes runs. `run()` is the Python entry point."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from locusmith_orchestrator.api import run

__all__ = ["run"]


def __getattr__(name: str) -> Any:
    """Import the pipeline lazily, so that `locusmith --help` does not load it."""
    if name == "run":
        from locusmith_orchestrator.api import run

        return run
    raise AttributeError(name)
