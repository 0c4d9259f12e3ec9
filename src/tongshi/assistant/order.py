"""Keeps the turns of a conversation in order across tasks and processes, and takes up those of a dead process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from tongshi.assistant.turn import Turns
from tongshi.errors import Conflict
from tongshi.reply import Event, Reply, Text
from tongshi.store import turns
from tongshi.store.database import Database
from tongshi.store.leases import LeaseLost, Leases
from tongshi.store.turns import Message, Past, Progress

logger = logging.getLogger("tongshi")
Emit = Callable[[Event], None]

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 20


class Order:
    def __init__(self, database: Database, leases: Leases, runner: Turns) -> None:
        self._database, self._leases, self._turns = database, leases, runner
        self._history = runner.routes.agent is not None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._latest: dict[str, asyncio.Task[Reply]] = {}

    async def reply(self, message: Message) -> Reply:
        return await asyncio.shield(self._start(message, _ignore))

    async def events(self, message: Message) -> AsyncIterator[Event]:
        queue: asyncio.Queue[Event | None] = asyncio.Queue()
        task = self._start(message, queue.put_nowait)
        task.add_done_callback(lambda _: queue.put_nowait(None))
        while event := await queue.get():
            yield event
        yield task.result()

    def recover(self, turn_id: str) -> "asyncio.Task[None]":
        return self._own(self._recover(turn_id))

    async def close(self) -> None:
        """Lets running turns finish. One that takes too long is left, stored, for the next process."""
        if self._tasks:
            _, slow = await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
            for task in slow:
                task.cancel()
            await asyncio.gather(*slow, return_exceptions=True)

    def _own(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """A turn has a task of its own, so that a caller who goes away does not stop it."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _start(self, message: Message, emit: Emit) -> "asyncio.Task[Reply]":
        key = message.conversation_id
        task = self._latest[key] = self._own(self._see_through(message, emit, self._latest.get(key)))
        task.add_done_callback(lambda done: self._latest.pop(key) if self._latest.get(key) is done else None)
        return task

    async def _see_through(self, message: Message, emit: Emit, before: "asyncio.Task[Reply] | None") -> Reply:
        turn_id = message.id
        with self._leases.hold() as holder:
            entry = await self._database.write(turns.accept, message, holder, self._leases.seconds, self._history)
            if isinstance(entry, Progress):
                if (entry.request or {}).get("text") != message.request["text"]:
                    raise Conflict("This message id was already used for another text. Give each message its own id.")
                turn_id = entry.id
            else:
                if entry is None and before:
                    await asyncio.wait([before])
                if reply := await self._run(message, holder, entry, emit):
                    return reply
        reply = await self._finished(turn_id)
        emit(Text(text=reply.text))
        return reply

    async def _run(self, message: Message, holder: str, past: Past | Progress | None, emit: Emit) -> Reply | None:
        """None if another process took the turn over."""
        reply = None
        try:
            while not isinstance(past, Past):
                if past:
                    await self._finished(past.id)
                past = await self._database.read(turns.past_or_blocker, message, self._history)
            async for event in self._turns.run(message, holder, past):
                if isinstance(event, Reply):
                    reply = event
                else:
                    emit(event)
        except LeaseLost:
            logger.warning("Turn %s was taken over by another process.", message.id)
        return reply

    async def _finished(self, turn_id: str) -> Reply:
        while (progress := await self._database.read(turns.progress, turn_id)).reply is None:
            if self._leases.abandoned(progress.holder, progress.lease_until):
                await self._recover(turn_id)
            else:
                await asyncio.sleep(_POLL_SECONDS)
        return Reply.model_validate(progress.reply)

    async def _recover(self, turn_id: str) -> None:
        with self._leases.hold() as holder:
            if message := await self._database.write(turns.reclaim, turn_id, holder, self._leases.seconds):
                await self._run(message, holder, None, _ignore)


def _ignore(_: Event) -> None:
    pass
