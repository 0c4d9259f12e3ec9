"""Outbound HTTP for one assistant."""

from functools import cached_property

import aiohttp


class Outbound:
    """Sessions keep no cookies: one person's session with a system must never serve the next person."""

    def __init__(self) -> None:
        self._sessions: list[aiohttp.ClientSession] = []

    @cached_property
    def pooled(self) -> aiohttp.ClientSession:
        return self._open(reuse=True)

    @cached_property
    def fresh(self) -> aiohttp.ClientSession:
        """For writes. On a reused connection, one that the server had just closed looks like a lost answer."""
        return self._open(reuse=False)

    def _open(self, reuse: bool) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=not reuse),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )
        self._sessions.append(session)
        return session

    async def close(self) -> None:
        for session in self._sessions:
            await session.close()
