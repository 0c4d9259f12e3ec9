"""All that differs between SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from tongshi.errors import StoreError
from tongshi.jsontext import dumps, loads

_SHARED: dict[str, Any] = {"json_serializer": dumps, "json_deserializer": loads, "hide_parameters": True}


@dataclass(frozen=True)
class Backend:
    engine: Engine
    take_lock: str

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(self.take_lock)
            yield connection


def open_backend(url: str | None, folder: Path) -> Backend:
    try:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
            (folder / ".gitignore").write_text("*\n")
        return _postgres(url) if url else _sqlite(folder / "tongshi.db")
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"Cannot keep data in {folder}: {error}. Make it a writable folder on a local disk.") from None


def _sqlite(file: Path) -> Backend:
    # SQLite does not wait its turn to change the journal mode, so processes that start together take a lock.
    with FileLock(file.with_suffix(".lock")), closing(sqlite3.connect(file, timeout=30)) as first:
        first.execute("PRAGMA journal_mode=WAL")
    engine = create_engine(
        URL.create("sqlite", database=str(file)), connect_args={"timeout": 30, "isolation_level": None}, **_SHARED
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Anything less could lose a write's intent to a power cut after the call was made.
        connection.execute("PRAGMA synchronous=FULL")

    return Backend(engine, "BEGIN IMMEDIATE")


def _postgres(url: str) -> Backend:
    try:
        engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
            pool_pre_ping=True,
            **_SHARED,
        )
    except ImportError:
        raise StoreError("PostgreSQL needs its driver. Install the extra: pip install '.[postgres]'") from None
    except (ArgumentError, ValueError):
        raise StoreError("`database` is not a valid URL. Write postgresql://user:password@host:5432/name.") from None
    # A process that freezes while it holds the lock loses its connection rather than stopping the others.
    return Backend(
        engine,
        "SELECT set_config('idle_in_transaction_session_timeout', '30s', true), pg_advisory_xact_lock(7468657)",
    )
