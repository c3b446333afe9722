"""JSON and TOML files, within limits on their size and nesting."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic_core import ValidationError, from_json

from chart2model.errors import DataError, StudyError, UserError
from chart2model.tables.read import MEGABYTE, read_text
from chart2model.tables.shape import DEEPEST_JSON

LARGEST_TOML, DEEPEST_TOML = 10 * MEGABYTE, 50
MOST_JSON_PARTS = 5_000_000  # lists and objects, each of which takes far more memory than its two characters
# tomllib's time grows with the square of a key's parts.
DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{DEEPEST_TOML}}}""")


def read_json(path: Path, most: int, error: type[UserError] = DataError) -> Any:
    """`most` is the limit on its size, in bytes."""
    text = read_text(path, most)
    if len(text) > MOST_JSON_PARTS and text.count("[") + text.count("{") > MOST_JSON_PARTS:
        raise error(f"{path} has more than {MOST_JSON_PARTS:,} lists and objects. Check the file.")
    try:
        return from_json(text)
    except ValueError as problem:
        if "recursion" in str(problem):
            raise error(f"{path} is nested more than {DEEPEST_JSON} deep. Check the file.") from None
        raise error(f"{path} is not valid JSON: {problem}. Copy it again.") from None


def damage(path: Path, error: ValidationError) -> str:
    """Where a JSON file departs from its format."""
    first = error.errors()[0]
    place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
    return f"{path} is damaged{place}: {first['msg'].removeprefix('Value error, ')}. Copy it again."


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, LARGEST_TOML)
    try:
        if not DEEP_KEY.search(text) and not _is_deeper(document := tomllib.loads(text), DEEPEST_TOML):
            return document
    except ValueError as error:
        raise StudyError(
            f"{path.name} is not valid TOML: {error}. Put text in straight quotation marks, use plain spaces, "
            "write numbers as -0.5, and write paths with forward slashes."
        ) from None
    except RecursionError:
        pass
    raise StudyError(f"{path.name} is nested more than {DEEPEST_TOML} deep. Check the file.")


def _is_deeper(value: object, levels: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(part, levels - 1) for part in parts)
