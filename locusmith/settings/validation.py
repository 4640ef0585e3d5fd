"""Validation of user or request values against a settings dataclass."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from locusmith.errors import InputError

_get_adapter = cache(TypeAdapter)


def validate_settings[T](settings: type[T], values: Mapping[str, Any]) -> T:
    """Build an instance of `settings` from `values`, converting types and checking bounds.

    Keys that are not fields are ignored. Raises InputError naming the first invalid field.
    """
    try:
        return _get_adapter(settings).validate_python(values)  # type: ignore[arg-type]
    except ValidationError as error:
        first_error = error.errors()[0]
        name = ".".join(map(str, first_error["loc"])).replace("_", "-")
        raise InputError(
            f"{name} is {first_error['input']!r}: {first_error['msg'].lower()}."
        ) from None
