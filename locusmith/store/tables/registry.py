"""Every table that a module of this package declares."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from locusmith.store import tables
from locusmith.store.schema import Table


@cache
def list_table_groups() -> list[dict[str, Table]]:
    """Return, for each module, its public and internal tables by name."""
    modules = (import_module(f"{tables.__name__}.{m.name}") for m in iter_modules(tables.__path__))
    return [
        {value.name: value for value in vars(module).values() if isinstance(value, Table)}
        for module in modules
    ]


@cache
def index_tables() -> dict[str, Table]:
    """Return the declarations of all public and internal tables, by name."""
    return {name: table for group in list_table_groups() for name, table in group.items()}
