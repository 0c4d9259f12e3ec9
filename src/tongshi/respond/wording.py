"""A model's words on their way to the person, a sentence at a time."""

import re

from tongshi.knowledge.library import Hit
from tongshi.reply import Citation

# A sentence is let through once the next has begun. The one sentence that a model writes before a tool call,
# its reason, is therefore never shown.
_SENTENCE_END = re.compile(r"(?:[。！？\n]|[.!?](?=\s))(?:\s?\[\d{1,2}\])*(?=\s*[^\s\[])")
_MARKER = re.compile(r" ?(?<![A-Za-z_])\[(\d{1,2})\]")
_THINKING = re.compile(r"\s*<think>.*?</think>\s*", re.DOTALL)


def without_markers(text: str) -> str:
    """For history: in a later turn the same numbers stand for other passages."""
    return _MARKER.sub("", text)


class Wording:
    def __init__(self, given: list[Hit]) -> None:
        self.text = ""
        self._given = given
        self._cited: list[int] = []
        self._held = ""
        self._searched = 0

    @property
    def citations(self) -> list[Citation]:
        return [self._given[number - 1].citation for number in self._cited]

    def add(self, piece: str) -> str:
        """The text that may be shown now."""
        self._held += piece
        if self._held.lstrip().startswith("<think>"):
            if "</think>" not in self._held[-len(piece) - 8 :]:
                return ""
            self._held, self._searched = _THINKING.sub("", self._held, count=1), 0
        ends = [end.end() for end in _SENTENCE_END.finditer(self._held, self._searched)]
        ready, self._held = (self._held[: ends[-1]], self._held[ends[-1] :]) if ends else ("", self._held)
        self._searched = max(len(self._held) - 40, 0)
        return self._show(ready)

    def finish(self) -> str:
        unfinished_thought = self._held.lstrip().startswith("<think>")
        return self._show("" if unfinished_thought else self._held.rstrip())

    def discard(self) -> None:
        """Drops what is held back, since a tool call followed it."""
        self._held, self._searched = "\n\n" if self.text else "", 0

    def _show(self, text: str) -> str:
        shown = _MARKER.sub(self._renumber, text if self.text else text.lstrip())
        self.text += shown
        return shown

    def _renumber(self, marker: re.Match[str]) -> str:
        """A citation must be one of the passages that the model was given."""
        number = int(marker[1])
        if not 1 <= number <= len(self._given):
            return ""
        if number not in self._cited:
            self._cited.append(number)
        return marker[0].replace(marker[1], str(self._cited.index(number) + 1))
