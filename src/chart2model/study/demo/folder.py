"""Lets a demo run again in its own folder, and never over anything that a user made or changed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chart2model.errors import UserError
from chart2model.tables.files import check_writable, write_files

CHECKSUMS = ".demo-checksums"
WRITTEN = (
    *("study.toml", "study.review.sqlite", "synthetic-patients.csv", "synthetic-new-patients.csv", "plan.html"),
    *("report.html", "results.json", "model.json", "figures", "patients", "published", "hospital", "second-hospital"),
)


@contextmanager
def replacing_earlier_demo(folder: Path) -> Iterator[None]:
    check_writable(folder)
    record = folder / CHECKSUMS
    own = set(record.read_bytes().split()) if record.is_file() else set()
    found = _paths(folder)
    if changed := next((path for path in found if not path.is_dir() and _checksum(path) not in own), None):
        raise UserError(
            f"{changed} is not as a demo left it, and would be overwritten. Choose another folder with --out."
        )
    for path in reversed(found):
        path.rmdir() if path.is_dir() else path.unlink()
    try:
        yield
    finally:  # so that a demo that was interrupted can be run again too
        write_files({record: b"\n".join(_checksum(path) for path in _paths(folder) if path.is_file())})


def _paths(folder: Path) -> list[Path]:
    """Each folder comes before what it holds."""
    found = sorted(path for name in WRITTEN for path in (folder / name, *(folder / name).rglob("*")))
    if link := next((path for path in found if path.is_symlink()), None):
        raise UserError(f"{link} is a link, which the demo would write through. Choose another folder with --out.")
    return [path for path in found if path.exists()]


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
