"""Results in an SQLite file, under the content that they are of, the options and the version of the semantics."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from ir.errors import InputError
from verify.jobs.progress import note
from verify.jobs.version import semantics_version

T = TypeVar("T")
R = TypeVar("R")

_APPLICATION = int.from_bytes(b"wave")
_SCHEMA_VERSION = 1
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS results (
        content TEXT NOT NULL,
        options TEXT NOT NULL,
        semantics TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (content, options, semantics)
    );
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {_SCHEMA_VERSION};
    COMMIT;
"""


def _decoded(data: bytes, type_: type[R]) -> R | None:
    try:
        # The hook is for types that JSON has as their base class, such as Counter.
        return msgspec.json.decode(zlib.decompress(data), type=type_, dec_hook=lambda kind, value: kind(value))
    except (msgspec.DecodeError, zlib.error):
        return None


class Store:
    """Values are compressed JSON, so reading a store runs no code. Each is committed as it is put."""

    def __init__(self, database: sqlite3.Connection, options: str) -> None:
        self.database = database
        self.options = options
        self._failures: set[str] = set()

    def under(self, options: str) -> "Store":
        """The same file, for another kind of value."""
        other = copy(self)
        other.options = options
        return other

    def _key(self, content: str) -> tuple[str, str, str]:
        return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest(), self.options, semantics_version()

    def get(self, content: str, type_: type[R]) -> R | None:
        query = "SELECT value FROM results WHERE content = ? AND options = ? AND semantics = ?"
        row = self.database.execute(query, self._key(content)).fetchone()
        return _decoded(row[0], type_) if row else None

    def values(self, type_: type[R]) -> list[R]:
        """All that are kept under its options."""
        rows = self.database.execute("SELECT value FROM results WHERE options = ? AND semantics = ?", self._key("")[1:])
        return [value for (data,) in rows if (value := _decoded(data, type_)) is not None]

    def put(self, content: str, value: object) -> None:
        data = zlib.compress(msgspec.json.encode(value))
        try:
            self.database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", (*self._key(content), data))
        except sqlite3.OperationalError as error:
            # A full disk costs a later run its time, and this one nothing.
            if not self._failures:
                note(f"the store cannot keep a result ({error}); the run goes on")
            self._failures.add(str(error))


@contextmanager
def open_store(path: str | None, *options: object) -> Iterator[Store | None]:
    """`options` are all that a result depends on besides its item, and are told apart by their `repr`."""
    if path is None:
        yield None
        return
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            _prepare(database, path)
            yield Store(database, ascii(options))
    except sqlite3.Error as error:
        raise InputError(f"cannot use this as a store of results: {error}", path) from None


def _prepare(database: sqlite3.Connection, path: str) -> None:
    facts = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
    application, schema, tables = database.execute(
        f"{facts} FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION:
        raise InputError("this database is not a store of wavecheck's", path)
    if tables and schema != _SCHEMA_VERSION:
        raise InputError(f"this store has schema {schema}, and this wavecheck reads {_SCHEMA_VERSION}", path)
    # A commit then survives the death of the process without waiting for the disk.
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _SCHEMA * (not tables))


@dataclass(frozen=True, slots=True)
class Stored(Generic[T, R]):
    """A memo for `in_parallel`, of dataclasses. An error is not kept, nor a result that was cut short."""

    store: Store
    type_: type[Any]
    content: Callable[[T], str]

    def recall(self, item: T) -> R | None:
        return self.store.get(self.content(item), self.type_)

    def keep(self, item: T, result: R) -> None:
        if isinstance(result, self.type_) and not getattr(result, "is_cut_short", False):
            self.store.put(self.content(item), result)
