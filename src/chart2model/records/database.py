"""Tables in a database. Nothing is written to it, and its password is never shown or stored."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from chart2model.errors import DataError, UserError
from chart2model.records.cache import digest
from chart2model.records.folder import Tables, under_our_names
from chart2model.records.source import RecordSettings
from chart2model.tables.table import Table, fold

POSTGRESQL = ("postgresql", "postgres")
# Unlike information_schema, the catalogue lists materialised views.
COLUMNS = """select relname::text, relkind::text, attname::text, format_type(atttypid, null)
from pg_attribute join pg_class c on c.oid = attrelid join pg_namespace n on n.oid = relnamespace
where attnum > 0 and not attisdropped and relkind in ('r', 'p', 'v', 'm', 'f') and has_table_privilege(c.oid, 'select')
and case when $1 = '' then pg_table_is_visible(c.oid) and nspname <> 'pg_catalog' else nspname = $1 end
order by relname, attnum"""
STORED_HERE = ("r", "m")  # kinds of table whose rows carry the number of the transaction that wrote them
INSTALL = 'A database needs an extra. In your clone, run: pip install ".[database]"'


class Database(Tables):
    def __init__(self, connection: Any, name: str, identity: str, schema: str | None, settings: RecordSettings) -> None:
        self.connection, self.name, self.identity, self.settings = connection, name, identity, settings
        self.prefix = f"{_quoted(schema)}." if schema else ""
        self.columns: dict[str, dict[str, str]] = {}
        self.kinds: dict[str, str] = {}
        for frame in self._query(COLUMNS, [schema or ""]):
            for table, table_kind, column, kind in frame.rows():
                self.kinds[table], self.columns.setdefault(table, {})[column] = table_kind, kind
        self.spelling = under_our_names({fold(table): table for table in sorted(self.columns)}, settings, name)
        self.names = list(self.spelling)
        if not self.names:
            raise DataError(
                f"{name} has no tables that this user may read. To name a schema, end the URL in ?schema=NAME."
            )

    def _query(self, sql: str, parameters: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            for batch in cursor.fetch_record_batch():
                yield pl.DataFrame(batch)

    def state(self) -> str:
        """The server adds up a hash of each row's version or, in a view, of its content."""
        sums = []
        for table in self.spelling.values():
            row = "xmin" if self.kinds[table] in STORED_HERE else "(t.*)"
            sql = f"select sum(hashtextextended({row}::text, 0))::text from {self.prefix}{_quoted(table)} t"
            sums += [part.rows() for part in self._query(sql)]
        return digest(self.columns, sums)

    def _parts(self, name: str, columns: Sequence[str]) -> Iterator[Table]:
        table, done = self.spelling[name], 0
        chosen = {own: kind for own, kind in self.columns[table].items() if fold(own) in map(fold, columns)}
        native = ("bigint", "integer", "smallint", "date", "timestamp without time zone", "double precision", "real")
        listed = ", ".join(_quoted(own) + ("" if kind in native else "::text") for own, kind in chosen.items())
        for frame in self._query(f"select {listed or 1} from {self.prefix}{_quoted(table)}"):
            numbers = pl.int_range(done + 1, done + frame.height + 1, eager=True)
            yield Table(f'{self.name}, table "{table}"', frame.columns, frame, numbers, self.settings.read_settings)
            done += frame.height


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def open_database(url: str, settings: RecordSettings) -> Iterator[Database]:
    """`postgresql://user:password@host:port/database?schema=NAME`, in one read-only transaction."""
    from urllib.parse import parse_qsl, quote, unquote, urlencode

    url = re.sub(r"\$\{(\w+)\}", lambda found: quote(_variable(found[1]), safe=""), url)
    parts = re.fullmatch(r"(\w+)(?:\+\w+)?:/{1,2}(?:([^:@/]*)(?::(.*))?@)?([^@/?]*)/?([^@/?]*)(?:\?([^@]*))?", url)
    if parts is None or parts[1] not in POSTGRESQL:
        raise DataError(
            "The records' URL is not of the form postgresql://user:password@host:port/database?schema=NAME. "
            "From any other database, export the tables as Parquet or CSV."
        )
    user, password, host, database = (unquote(parts[number] or "") for number in (2, 3, 4, 5))
    options = dict(parse_qsl(parts[6] or ""))
    schema, password = options.pop("schema", None), options.pop("password", password)
    name, identity = (
        f'the database "{database}"',
        digest(user, host, database, schema, options.get("host"), options.get("port")),
    )
    given = {key: value for key, value in (("user", user), ("password", password)) if value}
    query = urlencode({"connect_timeout": "20"} | options | given, quote_via=quote)
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError as error:
        raise DataError(INSTALL) from error
    try:
        with dbapi.connect(f"postgresql://{parts[4]}/{parts[5]}?{query}") as connection:
            with connection.cursor() as cursor:
                cursor.execute("set transaction isolation level repeatable read, read only")
                cursor.execute("set local datestyle = 'ISO'")  # for times that are read as text
            yield Database(connection, name, identity, schema, settings)
    except dbapi.Error as error:
        said = " ".join(str(error).split())
        for secret in filter(None, (password, quote(password, safe=""), options.get("sslpassword"))):
            said = said.replace(secret, "***")
        raise DataError(f"Cannot read {name}: {said}") from None


def _variable(name: str) -> str:
    if name not in os.environ:
        raise UserError(f"The records' URL names the environment variable {name}, which is not set.")
    return os.environ[name]
