"""Background work under `serve`. The rows hold what is due, so any replica may do it at any time."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import Connection
from watchfiles import awatch

from tongshi.assistant import Assistant
from tongshi.errors import StoreError
from tongshi.language.phrases import phrase
from tongshi.reply import Reply
from tongshi.store import cards, handoffs, leases, schema, turns, writes
from tongshi.store.cards import Card

logger = logging.getLogger("tongshi")
_SWEEP_SECONDS = 1.0
_FIRST_RECHECK_SECONDS = 5


class Sweep:
    """Takes up what has outlived its lease, expires cards, and looks again at writes whose outcome is unknown."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant, self._database = assistant, assistant.database
        self._next_look: dict[str, float] = {}

    async def once(self) -> None:
        assistant, now = self._assistant, time.time()
        for turn_id, holder, lease_until in await self._database.read(leases.expired, schema.turns):
            if assistant.leases.abandoned(holder, lease_until):
                assistant.order.recover(turn_id)
        for card in await self._database.read(cards.overdue):
            await self._database.write(_expire, card, assistant.gate.registry.title(card.tool, card.language))
        due, next_look = [], {}
        for record in await self._database.read(writes.unsettled):
            if record.state == "unknown":
                ended = record.finished_at or now
                next_look[record.id] = self._next_look.get(record.id, ended + _FIRST_RECHECK_SECONDS)
                if next_look[record.id] > now:
                    continue
                next_look[record.id] = now + (now - ended)  # twice as rarely each time
            due.append(assistant.gate.writes.follow_up(None, record))
        self._next_look = next_look
        await asyncio.gather(*due)

    async def forever(self) -> None:
        while True:
            try:
                await self.once()
            except StoreError as error:
                logger.warning("The sweep will be tried again. %s", error)
            except Exception:  # a fault of ours in one round must not end recovery for good
                logger.exception("The sweep failed, and will be tried again.")
            await asyncio.sleep(_SWEEP_SECONDS)


def _expire(connection: Connection, card: Card, title: str) -> None:
    if not cards.record(connection, card, "expired", None, state="expired"):
        return
    if handoffs.add_if_half_way(connection, card) or card.waits_for != card.user_id:  # or else the asker let it lapse
        text = phrase("card.expired", card.language, action=title)
        news = Reply(text=text, conversation=card.conversation, trace_id=card.turn_id, status="refused")
        turns.notify(connection, card.user_id, news)


async def _follow_folder(assistant: Assistant, stop: asyncio.Event) -> None:
    folder = assistant.workspace.knowledge
    try:
        folder.mkdir(exist_ok=True)
        async for changes in awatch(
            folder, stop_event=stop, watch_filter=None, yield_on_timeout=True, rust_timeout=500
        ):
            try:
                await (assistant.library.sync() if changes else assistant.library.ready())
            except StoreError as error:
                logger.warning("The documents were not synced; run `tongshi kb sync`. %s", error)
    except OSError as error:
        logger.warning("%s cannot be watched (%s). Run `tongshi kb sync` after changing it.", folder, error)


@asynccontextmanager
async def background(assistant: Assistant) -> AsyncIterator[None]:
    stop = asyncio.Event()
    sweep, watch = asyncio.create_task(Sweep(assistant).forever()), asyncio.create_task(_follow_folder(assistant, stop))
    try:
        yield
    finally:
        stop.set()
        sweep.cancel()
        await asyncio.wait([sweep, watch])
