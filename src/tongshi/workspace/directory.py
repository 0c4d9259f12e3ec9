"""The people of a workspace, and the tokens that identify them."""

import hashlib
from collections import defaultdict

from tongshi.errors import NotFound, did_you_mean
from tongshi.people import OPERATOR, Asker, Channel, User
from tongshi.workspace.problems import Origin, Problem, WorkspaceError
from tongshi.workspace.settings import Settings, UserSpec


class Directory:
    def __init__(self, settings: Settings, origin: Origin) -> None:
        self._verified_channels = settings.verified_channels
        self._users: dict[str, User] = {}
        # Looked up by hash, so that the time a lookup takes tells nothing about a token.
        self._tokens: dict[bytes, tuple[str, bool]] = {}
        self.tokens: list[str] = []
        self.names: dict[str, str] = {}

        reports = defaultdict(list)
        for spec in settings.users:
            reports[spec.manager].append(spec.id)
        problems: list[Problem] = []
        for position, spec in enumerate(settings.users):
            problems += self._add(spec, reports[spec.id], origin.at("users", position))
        if problems:
            raise WorkspaceError(problems)

    def _add(self, spec: UserSpec, reports: list[str], origin: Origin) -> list[Problem]:
        problems = []
        if spec.id in self._users:
            problems.append(origin.at("id").problem(f"two users have the id `{spec.id}`", "Give each their own id."))
        user = self._users[spec.id] = User(
            id=spec.id,
            name=spec.name or spec.id,
            role=spec.role,
            groups=tuple(spec.groups),
            department=spec.department,
            manager=spec.manager,
            reports=tuple(report for report in reports if report != spec.id),
            consents=tuple(spec.consents),
            attributes=spec.attributes,
        )
        self.names |= {name.lower(): user.name for name in (user.id, user.name, *spec.aliases)}
        for secret, verified in [(spec.token, False), *((device.token, True) for device in spec.devices)]:
            if secret is None:
                continue
            token = secret.get_secret_value()
            if _hash(token) in self._tokens:
                problems.append(origin.at("token").problem("this token is used twice", "Give each their own token."))
            self._tokens[_hash(token)] = spec.id, verified
            self.tokens.append(token)
        return problems

    def get(self, user_id: str) -> User | None:
        return OPERATOR if user_id == OPERATOR.id else self._users.get(user_id)

    def as_of_now(self, user_id: str) -> User:
        """For work that was stored earlier. A person who has left since is a guest."""
        return self.get(user_id) or User(user_id, user_id, "guest")

    def asker(self, user_id: str | None, channel: Channel) -> Asker:
        """For channels that vouch for the id themselves. None is the local operator."""
        user = OPERATOR if user_id is None else self._users.get(user_id)
        if user is None:
            hint = did_you_mean(str(user_id), self._users, "users")
            raise NotFound(f"There is no user `{user_id}` in tongshi.yaml. {hint}")
        return Asker(user, channel, channel in self._verified_channels)

    def bearer(self, token: str) -> Asker | None:
        if (found := self._tokens.get(_hash(token))) is None:
            return None
        user_id, on_device = found
        return Asker(self._users[user_id], "http", on_device or "http" in self._verified_channels)


def _hash(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
