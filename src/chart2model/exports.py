"""Public names that load on first use, so that `chart2model --help` does not wait for numpy and polars."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazily(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `homes` gives each name's module within the package, or is empty for a subpackage."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return (
            getattr(import_module(f"{package}.{homes[name]}"), name)
            if homes[name]
            else import_module(f"{package}.{name}")
        )

    return load
