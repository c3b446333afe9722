"""The one SQLite file that holds a study's review. It is patient data, so only its owner can read it."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from chart2model.errors import DataError, UserError
from chart2model.review.form import Form
from chart2model.tables.files import check_writable
from chart2model.tables.staging import staging_in

VERSION = 1
APPLICATION = 0x63326D72
COMMAND_LINE = "(command line)"  # who acted, in the audit log. No account can have this name
LONGEST_WAIT = 60  # seconds, for another command to finish writing
Row = sqlite3.Row


class StoreError(DataError):
    """The store cannot be read or written."""


class NoStore(UserError):
    """No chart has been drawn. A first draw that failed may have left an empty store."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"There is no review in {path.name} yet. Draw charts first, with: chart2model review sample")


class Store:
    """Threads may share it. A change is on the disk when `writing` returns.

    It keeps SQLite's rollback journal, and not its write-ahead log, so that the one file is always the whole store.
    """

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path, self._lock = path, threading.RLock()
        if not create and not path.is_file():
            raise NoStore(path)
        with self._explained():
            if not path.exists():
                check_writable(path.parent)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=LONGEST_WAIT, isolation_level=None, check_same_thread=False)
        self._db.row_factory = Row
        try:
            self._set_up(create)
        except UserError:
            self._db.close()
            raise

    def _set_up(self, create: bool) -> None:
        is_blank = not self.value("SELECT count(*) FROM sqlite_master")
        if not is_blank and self.value("PRAGMA application_id") != APPLICATION:
            raise StoreError(f"{self.path.name} is not a chart review store. Move it, or set review.store.")
        if self.value("PRAGMA user_version") > VERSION:
            raise StoreError(f"{self.path.name} was made by a newer chart2model. Upgrade to open it.")
        if not create and (is_blank or not self.value("SELECT 1 FROM candidates LIMIT 1")):
            raise NoStore(self.path)
        for pragma in ("journal_mode = TRUNCATE", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
            self.rows(f"PRAGMA {pragma}")
        if is_blank:
            schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
            marks = f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};"
            with self._explained():
                self._db.executescript(f"BEGIN IMMEDIATE; {schema} {marks} COMMIT;")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock, suppress(sqlite3.Error):
            self._db.execute("PRAGMA journal_mode = DELETE")  # takes the empty journal away
        self._db.close()

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            fix = "Check the disk’s space and permissions, or restore a backup."
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                fix = "Another command or program is writing to it. Try again when that has finished."
            raise StoreError(f"Cannot use {(path or self.path).name}: {error}. {fix}") from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All of it happens, or none."""
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def rows(self, sql: str, *values: object) -> list[Row]:
        with self._lock, self._explained():
            return self._db.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        found = self.row(sql, *values)
        return None if found is None else found[0]

    def many(self, sql: str, rows: Any) -> None:
        with self.writing():
            self._db.executemany(sql, rows)

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def set(self, name: str, value: str) -> None:
        if self.setting(name) != value:  # so that looking at a review needs no room on the disk
            self.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)

    @property
    def form(self) -> Form:
        return Form.from_json(self.setting("form"))

    def audit(self, who: str, action: str, chart: int | None = None, **detail: object) -> None:
        sql = "INSERT INTO audit (who, action, chart, detail) VALUES (?, ?, ?, ?)"
        self.rows(sql, who, action, chart, json.dumps(detail))

    def backup(self, out: Path) -> None:
        """A consistent copy, even while a server writes. It never replaces a file."""
        if out.exists():
            raise UserError(f"{out} already exists. Choose a new name, so that no earlier backup is lost.")
        check_writable(out.parent)
        self.audit(COMMAND_LINE, "backup")
        with self._lock, self._explained(out):
            out.parent.mkdir(parents=True, exist_ok=True)
            with staging_in(out.parent) as folder:
                (partial := folder / out.name).touch(0o600)
                with closing(sqlite3.connect(partial)) as copy:
                    self._db.backup(copy)
                partial.replace(out)
