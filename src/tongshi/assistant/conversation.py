"""What one turn leaves for the next."""

import time
from dataclasses import dataclass, field
from typing import Literal

from tongshi.jsontext import Json
from tongshi.language.text import Language
from tongshi.respond import Answer
from tongshi.store.cards import Card

Transcripts = list[tuple[str, Json]]
# What a short next message might be answering. A model can invite a "yes" without any question mark.
LastReply = Literal["statement", "card", "slot", "question", "model"]


@dataclass
class Conversation:
    language: Language | None = None
    flow: Json | None = None  # waiting for an answer
    open_cards: list[str] = field(default_factory=list)
    # The cards that wait for the asker, and when each first came in a reply to them.
    shown: dict[str, float | None] = field(default_factory=dict)
    last_card: str | None = None  # that the latest reply was about
    last_reply: LastReply = "statement"

    def note(self, answer: Answer, open_cards: list[Card], own_turn: bool) -> None:
        """Takes in how a turn ended. The asker may not have seen an approver's turn, so that shows and asks nothing."""
        self.flow = answer.waiting_flow or self.flow
        self.open_cards = [card.id for card in open_cards]
        now = {card.id: time.time() for card in answer.cards if own_turn}
        self.shown = {c.id: self.shown.get(c.id) or now.get(c.id) for c in open_cards if c.waits_for == c.user_id}
        if answer.waiting_flow:
            self.last_reply = "slot"
        elif not own_turn:
            return
        elif answer.cards:
            self.last_reply, self.last_card = "card", answer.cards[-1].id
        elif answer.route == "agent" and answer.text and answer.transcript:
            self.last_reply = "question" if "?" in answer.text or "？" in answer.text else "model"
        else:
            self.last_reply = "question" if answer.text.endswith(("?", "？")) else "statement"
