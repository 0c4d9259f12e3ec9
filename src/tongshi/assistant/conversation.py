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
    shown: dict[str, float] = field(default_factory=dict)  # when each card that waits for the asker first reached them
    last_card: str | None = None  # that the latest reply was about
    last_reply: LastReply = "statement"

    def note(self, answer: Answer, open_cards: list[Card], own_turn: bool) -> None:
        """Takes in how a turn ended. An approver's turn leaves a question to the asker standing."""
        self.flow = answer.waiting_flow or self.flow
        self.open_cards = [card.id for card in open_cards]
        mine = [card.id for card in open_cards if card.waits_for == card.user_id]
        shown = {card.id: time.time() for card in answer.cards} | self.shown
        self.shown = {card_id: shown[card_id] for card_id in mine if card_id in shown}
        if answer.cards:
            self.last_reply, self.last_card = "card", answer.cards[-1].id
        elif answer.waiting_flow:
            self.last_reply = "slot"
        elif answer.route == "agent" and answer.text and answer.transcript:
            self.last_reply = "question" if "?" in answer.text or "？" in answer.text else "model"
        elif own_turn:
            self.last_reply = "question" if answer.text.endswith(("?", "？")) else "statement"
