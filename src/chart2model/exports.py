"""What is loaded on first use, so that `chart2model --help` does not wait for numpy and polars."""

import html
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


class ShownAsReport:
    """A result that a notebook shows as its shareable report, since a notebook's output is often passed on."""

    def _report_html(self) -> str:
        # By its public name, because reports lie above the layers that make results.
        return str(import_module("chart2model").report_html(self))

    def _repr_html_(self) -> str:
        page = html.escape(self._report_html())
        return f'<iframe sandbox title="Report" srcdoc="{page}" style="width:100%;height:45rem;border:0"></iframe>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """The plain text is saved in the notebook too, and the usual one would hold patients' rows."""
        return {"text/html": self._repr_html_(), "text/plain": f"<chart2model {type(self).__name__}>"}
