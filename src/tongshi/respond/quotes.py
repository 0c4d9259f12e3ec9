"""An answer with no model: the best passage, word for word."""

from pathlib import PurePosixPath

from tongshi.knowledge.library import Hit
from tongshi.knowledge.relevance import ENOUGH
from tongshi.knowledge.split import SEPARATOR
from tongshi.respond import Answer
from tongshi.tracing import Turn

# A runner-up is cited only if it scores close to the best.
_CLOSE = 0.7


def quote(turn: Turn, hits: list[Hit]) -> Answer:
    relevant = [hit for hit in hits if hit.coverage >= ENOUGH]
    if not relevant:
        return Answer(turn.say("no_answer"), "no_answer", "knowledge")
    best = relevant[0]
    others = [
        hit for hit in hits if hit is not best and hit.score >= _CLOSE * best.score and hit.coverage >= ENOUGH / 2
    ]
    cited = [best, *others][:3]
    turn.marks.update(*(hit.marks for hit in cited))
    text = turn.say("quote", source=_source(turn, best), text=best.passage.text)
    if see_also := list(dict.fromkeys(_source(turn, hit) for hit in cited))[1:]:
        text += "\n\n" + turn.say("quote.see_also", sources=turn.say("separator").join(see_also))
    return Answer(text, "answered", "knowledge", [hit.citation for hit in cited])


def _source(turn: Turn, hit: Hit) -> str:
    name, headings = PurePosixPath(hit.passage.document).stem, hit.passage.section.split(SEPARATOR)
    return turn.say("quote.source", document=name, section="" if headings[-1] == name else headings[-1]).strip(" ,")
