"""What produced a result."""

import platform

import numpy
import polars
import scipy

from chart2model.version import __version__


def versions() -> dict[str, str]:
    libraries = {module.__name__: module.__version__ for module in (numpy, scipy, polars)}
    return {"chart2model": __version__, "python": platform.python_version(), **libraries}
