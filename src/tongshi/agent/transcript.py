"""What the model is shown of a conversation, derived from the stored turns."""

from dataclasses import dataclass, field
from typing import Any, assert_never

from tongshi.jsontext import Json, dumps
from tongshi.marks import LOCAL_ONLY, open_to
from tongshi.people import Asker
from tongshi.store.cards import Card
from tongshi.store.writes import WriteRecord
from tongshi.tools.results import only
from tongshi.tools.tool import Failure, Outcome, Result

RESULT_CHARACTERS = 12_000
HISTORY_CHARACTERS = 24_000


@dataclass
class Transcript:
    """One turn's messages. Where a call waits for a card, the turn that decides it takes them over."""

    messages: list[Json] = field(default_factory=list)
    pending: dict[str, int] = field(default_factory=dict)  # card id: the place of its call's result
    replaces: str | None = None
    closing: Json = field(default_factory=dict)  # the reply, with the provider's fields
    marks: list[str] = field(default_factory=list)


def recall(stored: list[tuple[str, Json]], asker: Asker, model_is_local: bool) -> dict[str, Transcript]:
    """The turns that the model may see, by id, oldest first."""
    replaced = {transcript.get("replaces") for _, transcript in stored}
    return {
        turn_id: Transcript(**transcript)
        for turn_id, transcript in stored
        if turn_id not in replaced
        and open_to(asker, transcript["marks"])
        and (model_is_local or LOCAL_ONLY not in transcript["marks"])
    }


def fitting(earlier: list[Transcript]) -> list[Transcript]:
    """The latest turns that fit, each whole so that no call loses its result. The very last always does."""
    kept: list[Transcript] = []
    size = 0
    for transcript in reversed(earlier):
        size += len(dumps([transcript.messages, transcript.closing]))
        if kept and size > HISTORY_CHARACTERS:
            break
        kept.append(transcript)
    return kept[::-1]


def observation(outcome: Outcome, keep: list[str] | None) -> str:
    seen: Any
    match outcome:
        case Result():
            seen = only(outcome.value, keep)
        case Failure():
            seen = {"error": outcome.facts()}
        case WriteRecord():
            seen = {"state": outcome.state}
            seen |= {"result": only(outcome.result, keep)} if outcome.state == "done" else {"error": outcome.error}
        case Card():
            seen = {"state": "not done", "confirmation": "awaited" if outcome.is_open else outcome.state}
        case _:
            assert_never(outcome)
    text = seen if isinstance(seen, str) else dumps(seen)
    return (
        text if len(text) <= RESULT_CHARACTERS else f"{text[:RESULT_CHARACTERS]}… [cut: {len(text)} characters in all]"
    )
