"""Where shards are kept between runs. They are patient data, so only their owner can reach them."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import polars as pl

from chart2model.errors import DataError
from chart2model.tables.staging import PREFIX, staging_in

VARIABLE = "CHART2MODEL_CACHE"
PASSING = "frames-"  # starts the names of what no later run can use
SEAL, JOBS = "seal", "jobs"
KEPT_AT_ONCE, MAY_BE_IN_USE = 3, 6 * 3600  # of one source, or of its jobs; seconds


def cache_root(given: str | Path | None = None) -> Path:
    """Our own folder within the cache, since we change its permissions and delete from it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "chart2model"
    return Path(given or os.environ.get(VARIABLE) or usual).expanduser().absolute() / "chart2model-records"


def clear_cache(cache: str | Path | None = None) -> Path:
    """Deletes every copy of records that chart2model has kept. Gives the folder that held them."""
    root = cache_root(cache)
    if root.exists():
        with caching_in(root):
            for source in root.iterdir():
                discard(source)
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


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Explains what goes wrong on the cache's disk."""
    try:
        yield
    except FileNotFoundError as error:
        raise DataError("The records changed, or the cache was cleared, during this run. Run it again.") from error
    except OSError as error:
        raise DataError(
            f"Cannot keep the records in {folder}: {error.strerror or 'the disk may be full'}. "
            f"Free some space, or name another folder in {VARIABLE}."
        ) from error


def kept(root: Path, source: str, state: str, reading: str, fill: Callable[[Path], None]) -> tuple[Path, bool]:
    """The folder for one way of reading one state of a source, and whether it was there already."""
    folder = root / source / f"{state}-{reading}"
    with caching_in(root):
        if was_there := is_whole(folder):
            with suppress(OSError):
                folder.touch()
        else:
            prepare_root(root)
            folder.parent.mkdir(0o700, exist_ok=True)
            for old in folder.parent.iterdir():
                if not old.name.startswith((state, PREFIX)):
                    discard(old)
            discard_unused(folder.parent)
            with staging_in(folder.parent) as staging:
                make_whole(folder, fill, staging)
    return folder, was_there


def prepare_root(root: Path) -> None:
    root.mkdir(0o700, parents=True, exist_ok=True)
    root.chmod(0o700)
    discard_unused(root, f"{PASSING}*", 0)


def make_whole(folder: Path, fill: Callable[[Path], None], staging: Path) -> None:
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=staging) as own:
        made = Path(own) / "made"
        made.mkdir()
        fill(made)
        (made / SEAL).write_text(_contents(made), encoding="ascii")
        for path in (made, *made.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o600)
        try:
            made.rename(folder)
        except OSError:
            if not folder.exists():  # unless another run got there first
                raise


def is_whole(folder: Path) -> bool:
    """One that has lost a file or a file's end, to a crash or to a tool that cleans caches, is deleted."""
    if not folder.exists():
        return False
    with suppress(FileNotFoundError):
        if (folder / SEAL).read_bytes() == _contents(folder).encode():
            return True
    discard(folder)
    return False


def _contents(folder: Path) -> str:
    parts = (part for part in folder.iterdir() if part.name not in (SEAL, JOBS))
    files = (file for part in parts for file in (part, *part.rglob("*")) if file.is_file())
    return digest(sorted((file.relative_to(folder).as_posix(), file.stat().st_size) for file in files))


def discard(folder: Path) -> None:
    """It is renamed first, so that a run that is using it finds none of it, rather than part of it."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_name(PREFIX + os.urandom(6).hex())), ignore_errors=True)


def discard_unused(parent: Path, pattern: str = "[!.]*", spared: int = KEPT_AT_ONCE) -> None:
    """Spares those that were used last, and any that a run may still be using."""
    with suppress(FileNotFoundError):
        newest_first = sorted(((folder.stat().st_mtime, folder) for folder in parent.glob(pattern)), reverse=True)
        for used, folder in newest_first[spared:]:
            if time.time() - used > MAY_BE_IN_USE:
                discard(folder)
