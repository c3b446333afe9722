"""Lets a demo run again in its own folder, and never over anything that a user made or changed."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chart2model.errors import UserError
from chart2model.tables.files import check_writable, write_files
from chart2model.tables.staging import locked

CHECKSUMS = ".demo-checksums"
WORKSHOP = ".demo-in-progress"  # always the same, or each run would leave its own copy of the records in the cache
WRITTEN = (
    *("study.toml", "study.review.sqlite", "synthetic-patients.csv", "synthetic-new-patients.csv", "plan.html"),
    *("report.html", "results.json", "model.json", "figures", "patients", "published", "hospital", "second-hospital"),
)


@contextmanager
def replacing_earlier_demo(folder: Path) -> Iterator[Path]:
    """Gives a folder to work in. What it holds replaces the earlier demo only once it is finished."""
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _earlier_checksums(folder)
        shutil.rmtree(workshop := folder / WORKSHOP, ignore_errors=True)
        try:
            yield workshop
            # With both demos' files listed, a kill among these moves leaves nothing that looks like the user's.
            listed = [*_earlier_checksums(folder), *map(_checksum, _files(workshop))]
            write_files({workshop / CHECKSUMS: b"\n".join(listed)})
            (workshop / CHECKSUMS).replace(folder / CHECKSUMS)
            for name in filter(lambda name: (folder / name).exists(), WRITTEN):
                (folder / name).rename(workshop / f"earlier-{name}")
            for name in filter(lambda name: (workshop / name).exists(), WRITTEN):
                (workshop / name).rename(folder / name)
        finally:
            shutil.rmtree(workshop, ignore_errors=True)


def _earlier_checksums(folder: Path) -> list[bytes]:
    record, found = folder / CHECKSUMS, {path: _checksum(path) for path in _files(folder)}
    own = set(record.read_bytes().split()) if record.is_file() else set()
    if changed := next((path for path, checksum in found.items() if checksum not in own), None):
        raise UserError(
            f"{changed} is not as a demo left it, and would be overwritten. Choose another folder with --out."
        )
    return list(found.values())


def _files(folder: Path) -> list[Path]:
    found = sorted(path for name in WRITTEN for path in (folder / name, *(folder / name).rglob("*")))
    if link := next((path for path in found if path.is_symlink()), None):
        raise UserError(f"{link} is a link, which the demo would replace. Choose another folder with --out.")
    return [path for path in found if path.is_file()]


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
