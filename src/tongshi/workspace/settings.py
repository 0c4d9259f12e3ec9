"""`tongshi.yaml`."""

from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from tongshi.language.text import Language
from tongshi.people import Channel, Role
from tongshi.workspace.spec import Groups, Spec, wrong


def _token(token: SecretStr) -> SecretStr:
    text = token.get_secret_value()
    if not text or not text.isascii() or not text.isprintable() or " " in text:
        raise wrong("a token must be ASCII without spaces, and not empty", "Set it to a long random string.")
    if text.startswith("$"):
        raise wrong("this token looks like a variable, and would be used as written", 'Write it as "${NAME}".')
    return token


Token = Annotated[SecretStr, AfterValidator(_token)]


class Device(Spec):
    """A device that IT has checked. Signing in with its token counts as verified."""

    name: str
    token: Token


class UserSpec(Spec):
    id: str = Field(pattern=r"^[^@\s]\S*$", max_length=200)
    name: str | None = None
    aliases: list[str] = Field(default_factory=list)
    role: Role = "member"
    groups: Groups = Field(default_factory=list)
    token: Token | None = None
    devices: list[Device] = Field(default_factory=list)
    department: str | None = None
    manager: str | None = None
    consents: list[str] = Field(default_factory=list)
    attributes: dict[str, Any] = Field(default_factory=dict)


class ModelSettings(Spec):
    base_url: str
    name: str
    api_key: SecretStr | None = None
    local: bool = False

    @field_validator("base_url")
    @classmethod
    def _is_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in {"http", "https"} or not parts.hostname:
            raise wrong("`base_url` is not a web address", "Write it like http://localhost:11434/v1.")
        return url.rstrip("/")


class AccessRule(Spec):
    path: str = Field(min_length=1)
    role: Role = "member"
    groups: Groups | None = None
    local_only: bool = False


class KnowledgeSettings(Spec):
    embedder: str | dict[str, Any] | None = None
    access: list[AccessRule] = Field(default_factory=list)


class Limits(Spec):
    steps: PositiveInt = 12
    tool_seconds: PositiveFloat = 15
    turn_seconds: PositiveFloat = 180
    messages_per_minute: PositiveInt = 120
    message_characters: PositiveInt = 20_000
    confirmation_seconds: PositiveFloat = 30 * 60
    approval_seconds: PositiveFloat = 3 * 24 * 3600
    repeat_seconds: PositiveFloat = 10 * 60
    lease_seconds: PositiveFloat = 6


class Settings(Spec):
    timezone: str = "Asia/Shanghai"
    language: Language = "zh"
    model: ModelSettings | None = None
    database: SecretStr | None = None
    users: list[UserSpec] = Field(default_factory=list)
    suggestions: dict[Language, list[str]] = Field(default_factory=dict)
    verified_channels: list[Channel] = Field(default_factory=list)
    knowledge: KnowledgeSettings = Field(default_factory=KnowledgeSettings)
    limits: Limits = Field(default_factory=Limits)

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise wrong(f"unknown time zone `{name}`", "Use an IANA name such as Asia/Shanghai or UTC.") from None
        return name

    @field_validator("database")
    @classmethod
    def _is_postgres(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise wrong("`database` must start with postgresql://", "Correct it, or leave the key out to use SQLite.")
        return url
