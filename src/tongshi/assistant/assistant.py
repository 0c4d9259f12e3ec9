"""The public face of a running workspace."""

import asyncio
import math
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from tongshi import marks
from tongshi.agent.loop import Agent
from tongshi.assistant.decisions import Decisions
from tongshi.assistant.desk import Desk
from tongshi.assistant.inspection import checked_registry
from tongshi.assistant.order import Order
from tongshi.assistant.routes import Routes
from tongshi.assistant.turn import Turns
from tongshi.errors import BadInput, NotFound, RateLimited
from tongshi.flows.runner import Flows
from tongshi.jsontext import Json
from tongshi.knowledge.library import Library
from tongshi.language.phrases import phrase
from tongshi.language.text import language_of
from tongshi.models.completions import CompletionsModel
from tongshi.outbound import Outbound
from tongshi.people import OPERATOR, Asker
from tongshi.perceive.names import Names
from tongshi.perceive.routing import Router
from tongshi.ratelimit import RateLimiter
from tongshi.reply import Confirmation, Error, Event, Reply, Text
from tongshi.respond.outcomes import Outcomes
from tongshi.store import cards, turns
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.leases import Leases, is_id, new_id
from tongshi.store.turns import Message
from tongshi.tools.gate import Gate
from tongshi.tools.registry import Registry
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace, load_workspace

_LONGEST_NAME = 200
_HISTORY_PAGE = 500

# A user's id, or an Asker from a channel that has identified the person itself.
Who = str | Asker
_LOCAL_OPERATOR = Asker(OPERATOR, "python")


class Assistant:
    """Use `Assistant.open(path)`. Assistants share nothing, so a process can hold several."""

    def __init__(self, workspace: Workspace, database: Database, registry: Registry, outbound: Outbound) -> None:
        settings = workspace.settings
        self.workspace, self.database = workspace, database
        self.leases = Leases(database, settings.limits.lease_seconds)
        self.gate = Gate(workspace, database, self.leases, registry)
        self.library = Library(workspace, database)
        self.router = Router(flow for flow, _ in workspace.flows)
        self.desk = Desk(workspace, database, self.gate)
        outcomes = Outcomes(registry, workspace.directory)
        flows = Flows(self.gate, outcomes, Names(workspace.directory.names))
        model = CompletionsModel(settings.model, outbound) if settings.model else None
        agent = Agent(workspace, model, self.gate, outcomes) if model else None
        self._decisions = Decisions(database, self.gate, outcomes, flows, agent)
        routes = Routes(self._decisions, self.router, flows, self.library, agent)
        self._turns = Turns(workspace, database, self.gate, outcomes, routes)
        self.order = Order(database, self.leases, self._turns)
        self._rates = RateLimiter()

    @classmethod
    @asynccontextmanager
    async def open(cls, path: str | os.PathLike[str] = ".") -> AsyncIterator["Assistant"]:
        """Raises TongshiError if the workspace is wrong. Leaving the block waits for writes that were sent."""
        workspace, outbound = load_workspace(path), Outbound()
        async with AsyncExitStack() as stack:
            registry = checked_registry(workspace, outbound)
            stack.callback(registry.close)
            stack.push_async_callback(outbound.close)
            url = workspace.settings.database
            database = await Database.open(url.get_secret_value() if url else None, workspace.data)
            stack.push_async_callback(database.close)
            assistant = cls(workspace, database, registry, outbound)
            stack.callback(asyncio.create_task(assistant.leases.renew_forever()).cancel)
            stack.push_async_callback(assistant.library.close)
            stack.push_async_callback(assistant.gate.writes.close)
            stack.push_async_callback(assistant.order.close)
            yield assistant

    async def ask(
        self, text: str, *, user: Who = _LOCAL_OPERATOR, conversation: str | None = None, id: str | None = None
    ) -> Reply:
        """One turn. The same user's `id` again gives the first reply and does nothing twice."""
        try:
            return await self.order.reply(self.admit(text, user, conversation, id))
        except RateLimited as error:
            return self._slow_down(text, conversation, error)

    async def stream(
        self, text: str, *, user: Who = _LOCAL_OPERATOR, conversation: str | None = None, id: str | None = None
    ) -> AsyncIterator[Event]:
        """`ask` as it happens: steps and text, then the Reply. The turn goes on if you stop listening."""
        try:
            async for event in self.order.events(self.admit(text, user, conversation, id)):
                yield event
        except RateLimited as error:
            reply = self._slow_down(text, conversation, error)
            yield Text(text=reply.text)
            yield reply

    async def confirm(self, id: str, *, user: Who = _LOCAL_OPERATOR, approve: bool = True) -> Reply:
        """Decides a card. Raises NotFound if it is somebody else's. A spent or void one says what became of it."""
        if not isinstance(approve, bool):
            raise BadInput("`approve` must be True or False.")
        decider = self._asker(user)
        card = await self.database.read(cards.get, id) if is_id(id) else None
        if card is None or not _may_see(decider, card):
            raise NotFound("There is no such confirmation for you. List yours with GET /v1/confirmations.")
        own = decider.user.id == card.user_id
        if card.is_open:
            channel, verified = (decider.channel, decider.verified) if own else (card.channel, card.verified)
            request = {"conversation": card.conversation, "channel": channel, "verified": verified}
            request |= {"card": card.id, "approve": approve, "by": decider.user.id}
            reply = await self.order.reply(Message(new_id(), card.user_id, request, time.time()))
            if own:
                return reply
            return await self._fate(await self.database.read(cards.latest, card), decider, reply)
        return await self._fate(card, decider)

    async def confirmations(self, user: Who = _LOCAL_OPERATOR) -> list[Confirmation]:
        """The cards that wait for this person, as asker or as approver."""
        asker = self._asker(user)
        waiting = await self.database.read(cards.waiting_for, asker.user.id)
        return [self._turns.confirmation(card) for card in waiting if _may_see(asker, card)]

    async def history(self, conversation: str, *, user: Who = _LOCAL_OPERATOR, after: int = 0) -> list[Json]:
        """The messages of this person's conversation whose `seq` is above `after`, replies that came later included."""
        _require_name("conversation", conversation)
        return await self.database.read(turns.history, self._asker(user), conversation, after, _HISTORY_PAGE)

    def admit(self, text: str, user: Who, conversation: str | None, message_id: str | None) -> Message:
        """Checks a message against the limits, for `order` to store and run."""
        asker, limits = self._asker(user), self.workspace.settings.limits
        if len(text) > limits.message_characters:
            raise BadInput(f"The text exceeds {limits.message_characters:,} characters. Send a shorter message.")
        if not text.strip():
            raise BadInput("The text is empty. Ask something.")
        _require_unicode("text", text)
        for kind, name in [("conversation", conversation), ("id", message_id)]:
            if name is not None:
                _require_name(kind, name)
        if asker.user != OPERATOR and (wait := self._rates.take({asker.user.id: limits.messages_per_minute})):
            cause = f"More than {limits.messages_per_minute} messages a minute (limits.messages_per_minute)."
            raise RateLimited(f"{cause} Try again in {math.ceil(wait)} s.", wait)
        request = {"conversation": conversation or new_id(), "channel": asker.channel, "verified": asker.verified}
        return Message(new_id(), asker.user.id, request | {"text": text}, time.time(), message_id)

    def _asker(self, user: Who) -> Asker:
        if isinstance(user, Asker):
            return user
        if not isinstance(user, str):  # a stray None must not come to mean the operator
            raise BadInput("`user` must be the id of a user in tongshi.yaml.")
        return self.workspace.directory.asker(user, "python")

    def _slow_down(self, text: str, conversation: str | None, error: RateLimited) -> Reply:
        language = language_of(text) or self.workspace.settings.language
        return Reply(
            text=phrase("turn.rate_limited", language, seconds=math.ceil(error.retry_after)),
            conversation=conversation or "",
            trace_id="",
            status="refused",
            error=Error(code=error.code, message=str(error)),
        )

    async def _fate(self, card: Card, viewer: Asker, decided: Reply | None = None) -> Reply:
        """The outcome alone. That is all an approver learns: the rest of the reply is the asker's."""
        own = viewer.user.id == card.user_id
        asker = Asker(self.workspace.directory.as_of_now(card.user_id), card.channel)
        turn = Turn(
            card.turn_id, asker, card.conversation if own else "", card.language, self.workspace.local_time(time.time())
        )
        if not own and card.state == "void":
            card = replace(card, note="")
        answer = await self._decisions.fate(turn, card)
        if decided and card.state == "spent" and card.turn_id == decided.trace_id:
            answer.text = ""
        if decided and card.is_open and decided.error:  # it could not run just now, and can be approved again
            answer.status, answer.error = decided.status, decided.error
        if not own and answer.error:
            answer.error = Error(code=answer.error.code, message="The asker has the details.")
        answer.text = answer.text.strip()
        return self._turns.reply(turn, answer, [card] if card.is_open else [])


def _may_see(viewer: Asker, card: Card) -> bool:
    if viewer.user.id == card.user_id:
        return marks.open_to(viewer, card.marks)
    return viewer.user.id == card.waits_for


def _require_unicode(kind: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadInput(f"The {kind} is not valid Unicode. Send it as UTF-8.") from None


def _require_name(kind: str, name: str) -> None:
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise BadInput(f"`{kind}` must be 1 to {_LONGEST_NAME} printable characters. Choose another, or leave it out.")
