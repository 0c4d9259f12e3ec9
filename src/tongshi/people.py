"""Who is asking."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from tongshi.jsontext import Json, digest

Role = Literal["guest", "member", "admin"]
Channel = Literal["python", "cli", "http"]

_RANK: dict[Role, int] = {"guest": 0, "member": 1, "admin": 2}


@dataclass(frozen=True)
class User:
    """A person as rules, templates and tools see them. Tokens are deliberately not here."""

    id: str
    name: str
    role: Role
    groups: tuple[str, ...] = ()
    department: str | None = None
    manager: str | None = None
    reports: tuple[str, ...] = ()
    consents: tuple[str, ...] = ()
    attributes: dict[str, Any] | None = None

    def passes(self, role: Role, groups: list[str] | None = None) -> bool:
        """Whether the person has at least this role and, where groups are named, is in one of them."""
        return _RANK[self.role] >= _RANK[role] and (groups is None or any(group in self.groups for group in groups))

    @cached_property
    def facts(self) -> Json:
        """The `user` of a template. What is not set is left out, so that two missing values never compare equal."""
        known = {
            "id": self.id,
            "name": self.name,
            "role": self.role,
            "groups": sorted(self.groups),
            "department": self.department,
            "manager": self.manager,
            "reports": sorted(self.reports),
            "consents": sorted(self.consents),
            "attributes": self.attributes or {},
        }
        return {key: value for key, value in known.items() if value is not None}

    @cached_property
    def rights(self) -> str:
        """Changes whenever anything changes that a rule could depend on."""
        return digest(self.facts)


# The "@" keeps this id apart from any that a workspace may declare.
OPERATOR = User(id="@operator", name="operator", role="admin")


@dataclass(frozen=True)
class Asker:
    """A person, and how the channel knows that it is them."""

    user: User
    channel: Channel
    verified: bool = False
