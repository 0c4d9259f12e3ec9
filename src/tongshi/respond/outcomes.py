"""Code's own words for what a call came to. None of this is left to a model."""

import math

from tongshi.reply import Error, Route
from tongshi.respond import Answer
from tongshi.store.cards import Card
from tongshi.store.writes import WriteRecord
from tongshi.tools.ledger import STATUS_OF, statement
from tongshi.tools.registry import Registry
from tongshi.tools.tool import Failure
from tongshi.tracing import Turn
from tongshi.workspace.directory import Directory


class Outcomes:
    def __init__(self, registry: Registry, directory: Directory) -> None:
        self._registry, self._directory = registry, directory

    def stopped_by(self, turn: Turn, tool: str, outcome: Failure | Card | WriteRecord, route: Route | None) -> Answer:
        """The answer of a turn that ends on this outcome."""
        action = self._registry.title(tool, turn.language)
        if isinstance(outcome, Card):
            return self._card(turn, outcome, action, route)
        if isinstance(outcome, WriteRecord):
            facts = outcome.error or {}
            code = "outcome_unknown" if outcome.state == "unknown" else facts.get("code")
            error = Error(code=code, message=facts.get("message", "")) if code else None
            repeated = outcome.turn_id != turn.id
            lines = [turn.say("write.earlier")] if repeated else []
            lines += [turn.say("system_said", said=facts["said"])] if facts.get("said") else []
            return Answer("\n".join(lines), STATUS_OF[outcome.state], route, error=error, repeated=repeated)
        key = "outage" if outcome.outage or outcome.code in {"breaker_open", "busy"} else outcome.code
        text = turn.say(f"failure.{key}", action=action, seconds=math.ceil(outcome.retry_after))
        if outcome.said or outcome.code in {"invalid_arguments", "consent_required"}:
            text += "\n" + (turn.say("system_said", said=outcome.said) if outcome.said else outcome.message)
        error = Error(code=outcome.code, message=f"{outcome.message} {outcome.suggestion}".strip())
        return Answer(text, "refused" if outcome.refusal else "failed", route, error=error)

    def _card(self, turn: Turn, card: Card, action: str, route: Route | None) -> Answer:
        if card.is_open and card.waits_for == card.user_id:
            return Answer("", "needs_confirmation", route, cards=[card])
        if card.is_open:
            text = turn.say("card.with_approver", action=action, name=self._directory.as_of_now(card.waits_for).name)
            return Answer(text, "waiting", route)
        if card.state == "spent":
            return Answer(turn.say("card.spent"), "answered", route)
        state = "expired" if card.state == "open" else card.state
        if state == "declined" and card.note == card.user_id:
            return Answer(turn.say("card.cancelled", action=action), "answered", route)
        text = turn.say(f"card.{state}", action=action, why=card.note, name=self._directory.as_of_now(card.note).name)
        return Answer(text, "refused", route, error=Error(code=f"confirmation_{state}", message=text))

    def full_text(self, turn: Turn, answer: Answer, open_cards: list[Card]) -> str:
        """The route's text, followed by the age of old data, what was written, and what waits for a decision."""
        written = [
            statement(self._registry.title(w.tool, turn.language), w.state, turn.language) for w in turn.writes.values()
        ]
        parts = ["\n".join([*dict.fromkeys(turn.caveats), *written])]
        several = len(open_cards) > 1
        parts += [f"#{card.number} {card.summary}" if several else card.summary for card in answer.cards]
        if answer.cards:
            parts.append(turn.say("card.how_several" if several else "card.how", number=answer.cards[0].number))
        if answer.handoff:
            parts.append(turn.say("handed_off"))
        return "\n\n".join(part for part in [answer.text, *parts] if part)
