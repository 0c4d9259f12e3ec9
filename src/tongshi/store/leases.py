"""Leases on turns and writes in progress. Each claim has a new `holder`, which fences out the one before it."""

import asyncio
import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, select, update

from tongshi.errors import StoreError, TongshiError
from tongshi.store.database import Database
from tongshi.store.schema import turns, writes

logger = logging.getLogger("tongshi")


class LeaseLost(TongshiError):
    """Another process took over this work, and its result is the one that counts."""

    code = "lease_lost"


def new_id() -> str:
    return uuid.uuid4().hex


def is_id(text: str) -> bool:
    return text.isascii() and text.isalnum()


class Leases:
    """Renews all that this assistant holds, in one transaction a few times per lease."""

    def __init__(self, database: Database, seconds: float) -> None:
        self.seconds = seconds
        self._database = database
        self._held: set[str] = set()

    @contextmanager
    def hold(self) -> Iterator[str]:
        """A holder's name. Rows that carry it stay leased until the block ends."""
        self._held.add(holder := new_id())
        try:
            yield holder
        finally:
            self._held.discard(holder)

    def abandoned(self, holder: str | None, lease_until: float | None) -> bool:
        return lease_until is not None and lease_until < time.time() and holder not in self._held

    async def renew_forever(self) -> None:
        while True:
            await asyncio.sleep(self.seconds / 4)
            if self._held:
                try:
                    await self._database.write(_renew, list(self._held), self.seconds)
                except StoreError as error:
                    logger.warning("Leases were not renewed. %s", error)


def _renew(connection: Connection, holders: list[str], seconds: float) -> None:
    for table in (turns, writes):
        held = update(table).where(table.c.lease_until.is_not(None), table.c.holder.in_(holders))
        connection.execute(held.values(lease_until=time.time() + seconds))


def expired(connection: Connection, table: Table) -> list[tuple[str, str, float]]:
    """The id, holder and lease of rows whose lease has run out."""
    rows = connection.execute(
        select(table.c.id, table.c.holder, table.c.lease_until).where(table.c.lease_until < time.time())
    )
    return [(row.id, row.holder, row.lease_until) for row in rows]


def take_over(connection: Connection, table: Table, row_id: str, holder: str, seconds: float) -> bool:
    now = time.time()
    claim = update(table).where(table.c.id == row_id, table.c.lease_until < now)
    return connection.execute(claim.values(holder=holder, lease_until=now + seconds)).rowcount == 1
