"""The hidden folders in which new files wait, and the locks that keep two runs apart."""

import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX, EARLIER = ".chart2model-partial-", ".earlier"
OUTDATED = ".outdated"  # before EARLIER, on a file that was to go with nothing in its place


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """A hidden folder that is locked while it lasts, so that one left by a killed run can be told from it."""
    clear_abandoned(folder)
    staging = folder / f"{PREFIX}{os.urandom(6).hex()}"
    with ExitStack() as stack:
        stack.callback(_clear, staging, ())
        with locked(folder):
            staging.mkdir()
            stack.enter_context(locked(staging))
        yield staging


def clear_abandoned(folder: Path, replaced: Collection[str] = ()) -> None:
    with locked(folder):
        for staging in folder.glob(f"{PREFIX}*"):
            with locked(staging, wait=False) as abandoned:
                if abandoned:
                    _clear(staging, replaced)


def _clear(staging: Path, replaced: Collection[str]) -> None:
    """Earlier results that were set aside are kept until something has replaced them."""
    with suppress(OSError):
        names = [path.stem for path in staging.glob(f"*{EARLIER}")]
        if all(name in replaced or (replaced and name.endswith(OUTDATED)) for name in names):
            shutil.rmtree(staging)


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Whether the lock was had. Windows and some network drives cannot lock a folder."""
    with ExitStack() as stack:
        held = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                held = True
        yield held
