"""A sliding window of one minute."""

import time
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping

_WINDOW = 60.0


class RateLimiter:
    def __init__(self) -> None:
        self._calls: defaultdict[Hashable, deque[float]] = defaultdict(deque)

    def take(self, limits: Mapping[Hashable, int]) -> float:
        """Counts one call against every key and returns 0, or counts nothing and returns the seconds to wait."""
        now, wait = time.monotonic(), 0.0
        for key, limit in limits.items():
            calls = self._calls[key]
            while calls and calls[0] <= now - _WINDOW:
                calls.popleft()
            if len(calls) >= limit:
                wait = max(wait, calls[0] + _WINDOW - now)
        if not wait:
            for key in limits:
                self._calls[key].append(now)
        return wait
