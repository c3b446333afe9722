"""Where shards are kept between runs. They are patient data, so only their owner can reach them."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import polars as pl

from chart2model.errors import UserError

VARIABLE = "CHART2MODEL_CACHE"
PASSING = "frames-"  # starts the names of what no later run can use
ABANDONED_AFTER = 24 * 3600  # seconds


def cache_root(given: str | Path | None = None) -> Path:
    """Our own folder within the cache, since we change its permissions and delete from it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "chart2model"
    return Path(given or os.environ.get(VARIABLE) or usual).expanduser().absolute() / "chart2model-records"


def clear_cache(cache: str | Path | None = None) -> Path:
    """Deletes every copy of records that chart2model has kept. Gives the folder that held them."""
    root = cache_root(cache)
    if root.exists():
        shutil.rmtree(root)
    return root


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


def fingerprint(files: Iterable[Path]) -> str:
    """Changes with any edit, even one that restores the file's size and time of modification."""
    states = ((file, file.stat()) for file in files)
    return digest(*((file, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for file, s in states))


@cache
def software() -> str:
    """What is kept by one version of the code is not used by another."""
    package = Path(__file__).parents[1]
    files = (file for part in ("tables", "records", "text", "features") for file in sorted((package / part).rglob("*")))
    return digest(pl.__version__, fingerprint(file for file in files if file.suffix in (".py", ".toml")))


def kept(root: Path, source: str, state: str, fill: Callable[[Path], None]) -> tuple[Path, bool]:
    """The folder for this state of a source, and whether it was there already. It appears whole or not at all."""
    folder = root / source / state
    if folder.exists():
        return folder, True
    try:
        prepare_root(root)
        folder.parent.mkdir(0o700, exist_ok=True)
        for old in folder.parent.iterdir():
            if not old.name.startswith("partial") or time.time() - old.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(old, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="partial", dir=folder.parent) as partial:
            made = Path(partial) / "records"
            made.mkdir()
            fill(made)
            make_private(made, *made.rglob("*"))
            if not folder.exists():  # another run may have finished first
                made.rename(folder)
    except OSError as error:
        raise UserError(
            f"Cannot keep the records in {root}: {error.strerror or 'the disk may be full'}. "
            f"Free some space, or name another folder in {VARIABLE}."
        ) from error
    return folder, False


def prepare_root(root: Path) -> None:
    root.mkdir(0o700, parents=True, exist_ok=True)
    root.chmod(0o700)
    for old in root.glob(f"{PASSING}*"):
        if time.time() - old.stat().st_mtime > ABANDONED_AFTER:
            shutil.rmtree(old, ignore_errors=True)


def make_private(*paths: Path) -> None:
    for path in paths:
        path.chmod(0o700 if path.is_dir() else 0o600)
