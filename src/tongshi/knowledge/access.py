"""Who may read which documents. The index and the recheck use the same expressions."""

import re
import unicodedata
from functools import lru_cache

from tongshi.people import User
from tongshi.workspace.settings import AccessRule

_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\*\*/?|.")


def path_key(path: str) -> str:
    """Case and Unicode form differ between file systems, and must not decide who reads a file."""
    return unicodedata.normalize("NFC", path).casefold().replace("\n", " ")


@lru_cache(maxsize=1024)
def _expression(glob: str) -> str:
    """A regular expression that Python and tantivy read alike. A rule on a folder covers all that is in it."""
    glob = re.sub(r"[\\/]+", "/", path_key(glob)).removeprefix("./").strip("/")
    # A rule written from the workspace's root must not leave its folder open.
    prefix, glob = ("(knowledge/)?" if glob.startswith("knowledge/") else ""), glob.removeprefix("knowledge/")
    parts = [_WILDCARDS.get(part) or (f"\\{part}" if part in ".+()|[]{}^$" else part) for part in _TOKEN.findall(glob)]
    return f"{prefix}{''.join(parts)}(/.*)?"


def covers(rule: AccessRule, path: str) -> bool:
    return re.fullmatch(_expression(rule.path), path_key(path)) is not None


class Clearance:
    """One person's rights over the documents: every matching rule must pass, and a guest needs one that does."""

    def __init__(self, rules: list[AccessRule], user: User, for_outside_model: bool) -> None:
        def any_of(chosen: list[AccessRule]) -> str:
            return "|".join(f"({_expression(rule.path)})" for rule in chosen)

        failed = [r for r in rules if not user.passes(r.role, r.groups) or (r.local_only and for_outside_model)]
        self.closed = any_of(failed)
        self.only = None if user.passes("member") else any_of([rule for rule in rules if rule not in failed])

    def opens(self, path: str) -> bool:
        key = path_key(path)
        return not re.fullmatch(self.closed, key) and (self.only is None or bool(re.fullmatch(self.only, key)))
