"""Declaration of a user-facing setting as a dataclass field."""

from dataclasses import field
from typing import Any


def setting(
    default: Any,
    help: str,
    *,
    metavar: str | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
) -> Any:
    """Return a `dataclasses.field` that carries a flag's metadata.

    Args:
        default: Value used if the user does not set the field.
        help: Text shown by --help.
        metavar: Placeholder for the value in --help.
        minimum: Inclusive lower bound.
        maximum: Inclusive upper bound.
    """
    # pydantic enforces the bounds under the keys "ge" and "le".
    metadata = {"help": help, "metavar": metavar, "ge": minimum, "le": maximum}
    return field(default=default, metadata={k: v for k, v in metadata.items() if v is not None})
