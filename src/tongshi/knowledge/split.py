"""Markdown or plain text into passages, by heading and by article. Two articles never share a passage."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tongshi.language.numbers import CHINESE_NUMBER, to_int
from tongshi.language.text import normalise

SEPARATOR = " > "
MAX_BYTES = 1500  # 500 Chinese characters, and about as much meaning in English

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n){0,50}?---[ \t]*\n")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HEADING = re.compile(r"(#{1,6})(?:\s+|(?=[^\x00-\x7f]))(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_NUMBER = rf"\s?({CHINESE_NUMBER}|\d{{1,5}})\s?"
_DIVISION = re.compile(rf"第{_NUMBER}(编|章|节)[^。；;，,]{{0,40}}")
_ARTICLE = re.compile(rf"第{_NUMBER}[条條](?:之{CHINESE_NUMBER})?|Article (\d{{1,5}})(?=[.:]| [A-Z(—-]|$)")
_RUN_ON_ARTICLE = re.compile(rf"(?<=[。；])[ \u3000]*(?=第{CHINESE_NUMBER}条[ \u3000])")
_REFERENCE = re.compile("[的、，和及或至中]|规定|所[列称述]|第")
_SENTENCE = re.compile(r"(?<=[。！？；])|(?<=[.!?;] )")
# Below every Markdown heading.
_DIVISION_LEVELS = {"编": 7, "章": 8, "节": 9}


@dataclass
class _Outline:
    headings: list[tuple[int, str]] = field(default_factory=list)
    article: str = ""
    article_number: int = 0
    lines: list[str] = field(default_factory=list)
    passages: list[tuple[str, str]] = field(default_factory=list)

    def flush(self) -> None:
        section = SEPARATOR.join(filter(None, [*(title for _, title in self.headings), self.article]))
        self.passages += [(section, text) for text in _pack(self.lines)]
        self.lines = []

    def heading(self, level: int, title: str) -> None:
        self.flush()
        self.headings = [(above, text) for above, text in self.headings if above < level] + [(level, title[:200])]
        self.article = ""

    def starts_article(self, line: str, is_heading: bool) -> bool:
        """A wrapped line may begin with a mention of an article. With no space after it, only the next one counts."""
        if not (found := _ARTICLE.match(line)):
            return False
        number, following = to_int(found[1] or found[2]), line[found.end() : found.end() + 1]
        unspaced = following.isalnum() and number != self.article_number + 1
        if not is_heading and (unspaced or _REFERENCE.match(line, found.end())):
            return False
        self.flush()
        self.article, self.article_number = normalise(found[0]) if found[2] else "".join(found[0].split()), number
        return True


def split(text: str) -> list[tuple[str, str]]:
    """The section and text of each passage."""
    outline, fence = _Outline(), ""
    text = _FRONT_MATTER.sub("", "\n".join(text.replace("\0", "").splitlines()) + "\n")
    lines = _RUN_ON_ARTICLE.sub("\n", _COMMENT.sub("", text)).split("\n")
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        bare = line.strip().strip("\ufeff\u200b")
        if fence or bare.startswith(("```", "~~~")):
            fence = "" if fence and bare.startswith(fence) else fence or bare[:3]
            outline.lines.append(line.rstrip())
            continue
        if not bare or _UNDERLINE.fullmatch(bare):
            continue
        level = 0
        if marked := _HEADING.fullmatch(bare):
            level, bare = len(marked[1]), marked[2].rstrip("# ")
        elif (
            _UNDERLINE.fullmatch(below.strip())
            and len(bare) <= 60
            and bare[-1] not in "。.；;|"
            and bare[0] not in "-*"
        ):
            level = 1 if "=" in below else 2
        plain = bare.replace("**", "")
        if outline.starts_article(plain.lstrip("-*> "), bool(level)):
            outline.lines.append(plain)
        elif level:
            outline.heading(level, " ".join(plain.split()))
        elif division := _DIVISION.fullmatch(plain):
            outline.heading(_DIVISION_LEVELS[division[2]], " ".join(plain.split()))
        else:
            outline.lines.append(plain)
    outline.flush()
    return outline.passages


def _pack(lines: list[str]) -> Iterator[str]:
    """Joins lines up to the size of a passage, breaking a longer one between sentences."""
    text, size = "", 0
    for line in lines:
        pieces = [line] if len(line.encode()) <= MAX_BYTES else _pieces(line)
        for position, piece in enumerate(pieces):
            if text and size + len(piece.encode()) >= MAX_BYTES:
                yield text.strip()
                text, size = "", 0
            text += f"\n{piece}" if text and not position else piece
            size += len(piece.encode()) + 1
    if text.strip():
        yield text.strip()


def _pieces(line: str) -> list[str]:
    pieces = []
    for sentence in _SENTENCE.split(line):
        step = MAX_BYTES if sentence.isascii() else MAX_BYTES // 3
        pieces += [sentence[start : start + step] for start in range(0, len(sentence), step)]
    return pieces
