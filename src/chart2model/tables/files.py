"""Writes files whole or not at all."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO, TypeAlias

from chart2model.errors import UserError
from chart2model.tables.staging import EARLIER, OUTDATED, PREFIX, clear_abandoned, locked, staging_in

Content: TypeAlias = bytes | Callable[[IO[bytes]], object]  # or what writes them

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def write_files(
    contents: Mapping[Path, Content] | Iterable[tuple[Path, Content]],
    private: Collection[Path] = (),
    remove: Iterable[Path] = (),
) -> None:
    """Writes every file beside its place, and only then moves them all in, one run at a time.

    A failure or Ctrl-C leaves the earlier files as they were. `private` files and folders are readable by their owner
    only. `remove` gives earlier files that go unless they are replaced; it is read once no other run can add to them.
    """
    staged: dict[Path, Path] = {}
    private, path = set(private), Path()
    try:
        with ExitStack() as stack:
            staging = cache(lambda folder: stack.enter_context(staging_in(folder)))
            for number, (path, content) in enumerate(contents.items() if isinstance(contents, Mapping) else contents):
                if path.exists() and not path.is_file():
                    raise UserError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.parent in private:
                    path.parent.chmod(0o700)
                staged[path] = staging(path.parent.resolve()) / f"{number}.partial"
                _write(staged[path], content, 0o600 if path in private or path.parent in private else 0o666)
            gone = _move_in(staged, remove, staging)
    except OSError as error:
        if error.filename2:  # a move, one end of which is the user's file
            path = Path(error.filename2 if PREFIX in str(error.filename) else error.filename)
        fix = "Close any program that has it open" if isinstance(error, PermissionError) else "Free some space"
        raise UserError(f"Cannot write {path}: {error.strerror}. {fix}, or choose another place.") from error
    names = {path.name for path in (*staged, *gone)}
    for folder in {path.parent for path in staged}:
        clear_abandoned(folder, names)


def _move_in(staged: dict[Path, Path], remove: Iterable[Path], staging: Callable[[Path], Path]) -> list[Path]:
    """All the earlier files step aside first, so that not even a power cut leaves files of two runs together."""
    with ExitStack() as stack:
        for folder in sorted({path.parent.resolve() for path in staged}):
            stack.enter_context(locked(folder))
        gone = [path for path in remove if path not in staged]
        earlier = [path for path in (*reversed(staged), *gone) if path.is_file()]
        if len(staged) == 1 and not gone:
            earlier = []  # a single move replaces its file in one step
        aside = {
            path: staging(path.parent.resolve()) / f"{path.name}{'' if path in staged else OUTDATED}{EARLIER}"
            for path in earlier
        }
        with _interrupt_deferred():
            with ExitStack() as undo:
                for source, target in (*aside.items(), *((partial, path) for path, partial in staged.items())):
                    source.replace(target)
                    undo.callback(target.replace, source)
                undo.pop_all()
            for path in aside.values():
                path.unlink()
    return gone


@contextmanager
def appearing_whole(folder: Path) -> Iterator[Path]:
    """Where to write a folder's files. One that does not exist yet appears in a single step, once they are written."""
    if folder.exists():
        yield folder
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with staging_in(folder.parent) as staging:
        (filling := staging / "folder").mkdir()
        yield filling
        with locked(folder.parent):
            if folder.exists():
                raise UserError(f"Another run has made {folder} meanwhile. Choose a new folder.")
            filling.rename(folder)


def check_writable(folder: Path) -> None:
    """Fails before long work, rather than after it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def refuse_to_overwrite(output: Path, *inputs: object) -> None:
    for source in inputs:
        if isinstance(source, str | Path) and _same_file(Path(source), output):
            raise UserError(f"{output} is also an input, and would be overwritten. Choose another name.")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)  # also where the drive ignores case
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _write(path: Path, content: Content, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content) if isinstance(content, bytes) else content(file)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    handlers = [signal.signal(stop, lambda number, _: received.append(number)) for stop in STOPS]
    try:
        yield
    finally:
        for stop, handler in zip(STOPS, handlers, strict=True):
            signal.signal(stop, handler)
        if received:
            signal.raise_signal(received[0])
