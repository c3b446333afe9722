"""Writes files whole or not at all."""

import errno
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from chart2model.errors import UserError

Content: TypeAlias = bytes | Callable[[IO[bytes]], object]  # or what writes them


def write_files(
    contents: Mapping[Path, Content] | Iterable[tuple[Path, Content]],
    private: Collection[Path] = (),
    remove: Collection[Path] = (),
) -> None:
    """Writes every file beside its place, and only then moves them all in.

    A failure or Ctrl-C before that leaves the earlier files as they were. `private` files and folders are
    readable by their owner only. `remove` lists earlier files that the new ones outdate.
    """
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in contents.items() if isinstance(contents, Mapping) else contents:
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.parent in private:
                path.parent.chmod(0o700)
            staged[path] = path.with_name(f".{path.name}.{os.urandom(6).hex()}.partial")
            _write(staged[path], content, 0o600 if path in private or path.parent in private else 0o666)
        with _interrupt_deferred():
            for path, partial in staged.items():
                partial.replace(path)
            for path in remove:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Free some space, or choose another place.") from error
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Fails before long work, rather than after it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def refuse_to_overwrite(output: Path, *inputs: object) -> None:
    for source in inputs:
        if isinstance(source, str | Path) and Path(source).resolve() == output.resolve():
            raise UserError(f"{output} is also an input, and would be overwritten. Choose another name.")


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
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: received.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        if received:
            signal.raise_signal(received[0])
