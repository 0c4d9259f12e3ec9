"""What a card says, what it binds, and how it is put up."""

import re
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from tongshi import templates
from tongshi.jsontext import Json, digest, dumps
from tongshi.language.phrases import localised, phrase
from tongshi.language.text import Language
from tongshi.people import User
from tongshi.privacy import without_secrets
from tongshi.store import audit, cards, handoffs, turns
from tongshi.store.cards import Card
from tongshi.tools.results import differences, has, only
from tongshi.tools.tool import Result, Tool, scope_of
from tongshi.tracing import Turn

# Line breaks, and marks that reorder or hide text, would let an argument pose as another part of the card.
_DECEPTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")
_MOST_CHANGES = 8
_MOVES_WITH_THE_ASKER = ("conversation_id", "conversation", "language", "summary", "turn_id", "expires_at", "resume")


def _line(value: Any) -> str:
    text = value if isinstance(value, str) and value else dumps(value)
    return _DECEPTIVE.sub(lambda mark: mark[0].encode("unicode_escape").decode(), text)


def summarise(
    turn: Turn, tool: Tool, arguments: Json, record: Result | None, approver: User | None, notes: list[str]
) -> str:
    spec, shown = tool.spec, without_secrets(arguments, tool.spec.unmasked)
    effect = turn.say(f"effect.{spec.risk or 'write'}")
    if spec.summary:
        scope = scope_of(turn.user, shown, result=record and record.value)
        told = _line(templates.render(localised(spec.summary, turn.language), scope).strip())
        effect = turn.say("sentences", first=told, second=effect) if spec.risk else told
    lines = [(turn.say("card.action"), tool.title(turn.language))]
    lines += [(_line(localised(spec.labels.get(name, name), turn.language)), _line(v)) for name, v in shown.items()]
    lines.append((turn.say("card.effect"), effect))
    if approver:
        lines += [(turn.say("card.asker"), turn.user.name), (turn.say("card.approver"), approver.name)]
    return "\n".join([*notes, *(turn.say("card.line", label=label, value=value) for label, value in lines)])


def state_of(tool: Tool, record: Result | None, flow_only: bool) -> Json:
    """The record as a card binds it. The digest is of the unmasked fields, so a change behind a mask counts.

    Of a flow-only tool's record, the asker is shown only the fields that the snapshot names.
    """
    if record is None or tool.spec.snapshot is None:
        return {"record": None, "record_digest": None}
    fields = tool.spec.snapshot.fields
    # A misspelt or renamed field would compare equal for ever, so then the whole record is bound.
    bound = fields if fields and all(has(record.raw, field) for field in fields) else None
    shown = only(record.value, fields if flow_only else bound) if fields or not flow_only else None
    return {"record": shown, "record_digest": digest(only(record.raw, bound))}


def what_changed(card: Card, now: Json, language: Language) -> str:
    changes = [
        phrase("void.change", language, field=field or "-", before=_line(before)[:200], after=_line(after)[:200])
        for field, before, after in differences(card.binding["record"], now["record"])[:_MOST_CHANGES]
    ]
    return "\n".join([phrase("void.record", language), *changes])


def put_up(connection: Connection, card: Card, turn_holder: str, shown: Json) -> Card:
    """Stores a card. Asking again for what an open card asks brings that card here, rather than making a second."""
    turns.require_lease(connection, card.turn_id, turn_holder)
    twin = cards.open_twin(connection, card.fingerprint)
    if twin and twin.binding == card.binding and twin.waits_for != twin.user_id:
        return twin
    if twin and twin.turn_id != card.turn_id:
        handoffs.add_if_half_way(connection, twin)  # what follows the write is now this request's to say
    if twin and twin.binding != card.binding:
        cards.record(connection, twin, "void", None, state="void", note=phrase("void.replaced", twin.language))
    elif twin:
        moved: Json = {name: getattr(card, name) for name in _MOVES_WITH_THE_ASKER}
        if twin.conversation_id != card.conversation_id:
            moved["number"] = cards.next_number(connection, card.conversation_id)
        moved["marks"] = sorted({*card.marks, *twin.marks})
        return cards.change(connection, twin, **moved) or twin
    numbered = replace(card, number=cards.next_number(connection, card.conversation_id))
    cards.add(connection, numbered)
    facts = {"user": card.user_id, "tool": card.tool, "confirmation": card.id, "trace_id": card.turn_id}
    audit.append(connection, [audit.entry("confirmation_asked", arguments=shown, reason=card.reason, **facts)])
    return numbered
