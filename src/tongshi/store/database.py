"""The one way to the database: a transaction is a function of a connection, and costs one thread hop.

Write transactions run one at a time across all processes, on SQLite and on PostgreSQL alike, so a
check followed by an insert is safe inside one. Those that wait together are committed together.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from tongshi.errors import StoreError
from tongshi.store.engines import Backend, open_backend
from tongshi.store.migrations import upgrade

P = ParamSpec("P")
T = TypeVar("T")

_LARGEST_GROUP = 100


@dataclass
class _Job:
    run: Callable[[Connection], Any]
    future: "asyncio.Future[Any]"
    result: Any = None
    error: Exception | None = None


class Database:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._readers = ThreadPoolExecutor(4, "tongshi-read")
        self._writer = threading.Thread(target=self._write_until_closed, name="tongshi-write", daemon=True)
        self._writer.start()
        self._closed = False

    @classmethod
    async def open(cls, url: str | None, folder: Path) -> "Database":
        """Opens PostgreSQL at `url`, or else SQLite in `folder`, and brings its tables up to date."""

        def connect() -> Backend:
            backend = open_backend(url, folder)
            try:
                upgrade(backend)
            except BaseException:
                backend.engine.dispose()
                raise
            return backend

        try:
            return cls(await asyncio.to_thread(connect))
        except DBAPIError as error:
            raise _store_error(error) from error

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            try:
                with self._backend.engine.connect() as connection:
                    return query(connection, *args, **kwargs)
            except DBAPIError as error:
                raise _store_error(error) from error

        return await self._loop.run_in_executor(self._readers, run)

    async def write(self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Returns once the change is durable. It is made even if the caller is cancelled meanwhile.

        `change` runs again if a neighbour in its group fails, so it must touch nothing but the connection.
        """
        if self._closed:
            raise StoreError("The assistant is closed. Use it inside its `async with` block.")
        future: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put(_Job(lambda connection: change(connection, *args, **kwargs), future))
        return await future

    async def close(self) -> None:
        self._closed = True
        self._jobs.put(None)
        await asyncio.to_thread(self._writer.join)
        await asyncio.to_thread(self._readers.shutdown)
        self._backend.engine.dispose()

    def _write_until_closed(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            while len(waiting) < _LARGEST_GROUP and not self._jobs.empty():
                waiting.append(self._jobs.get())
            group = [job for job in waiting if job]
            while unsettled := [job for job in group if job.error is None]:
                if self._commit(unsettled):
                    break
            self._loop.call_soon_threadsafe(_deliver, group)
            if len(group) < len(waiting):
                return

    def _commit(self, group: list[_Job]) -> bool:
        """On failure, blames the job that raised, or all of them if the transaction itself did."""
        blamed = group
        try:
            with self._backend.exclusive() as connection:
                for job in group:
                    blamed = [job]
                    job.result = job.run(connection)
                blamed = group
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            for job in blamed:
                job.error = _store_error(error) if isinstance(error, DBAPIError) else error
            return False
        return True


def _deliver(group: list[_Job]) -> None:
    for job in group:
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)


def _store_error(error: DBAPIError) -> StoreError:
    cause = str(error.orig).partition("\n")[0]
    return StoreError(f"The database failed: {cause}. Check that it is reachable, writable and has free space.")
