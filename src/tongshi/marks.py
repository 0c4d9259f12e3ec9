"""Marks say what a turn has read. They pass to whatever stores, shows or repeats any of it."""

from collections.abc import Iterable

from tongshi.people import Asker

UNTRUSTED = "untrusted"  # outside text, which may be steering the model
LOCAL_ONLY = "local_only"  # not for an outside model
VERIFIED = "needs:verified"  # personal data for a verified device or channel


def channel(name: str) -> str:
    """Personal data that was released to this channel."""
    return f"needs:{name}"


def open_to(asker: Asker, marks: Iterable[str]) -> bool:
    """Whether a person may see their own earlier turn from where they are now."""
    met = {channel(asker.channel), VERIFIED} if asker.verified else {channel(asker.channel)}
    return all(mark in met for mark in marks if mark.startswith("needs:"))
