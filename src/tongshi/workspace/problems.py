"""What is wrong in a workspace, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tongshi.errors import TongshiError

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}\n  Fix: {self.fix}"


class WorkspaceError(TongshiError):
    code = "bad_workspace"

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


@dataclass(frozen=True)
class Origin:
    """Where a definition stands, so that a later check can still name the line of one of its keys."""

    file: str
    lines: dict[KeyPath, int] = field(default_factory=dict)
    base: KeyPath = ()

    def at(self, *keys: str | int) -> "Origin":
        """The nearest place that exists. Other keys, such as pydantic's labels for union members, are skipped."""
        base = self.base
        for key in keys:
            if (*base, key) in self.lines:
                base = (*base, key)
        return Origin(self.file, self.lines, base)

    def problem(self, message: str, fix: str) -> Problem:
        return Problem(self.file, self.lines.get(self.base, 1), message, fix)
