"""The only place where a tool runs: rate, breaker, time limit and retries."""

import asyncio
import math
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

from tongshi.jsontext import Json
from tongshi.people import User
from tongshi.privacy import Masker
from tongshi.ratelimit import RateLimiter
from tongshi.tools.tool import Failure, Tool, ToolContext

# Given a write that is still running after its time limit.
Overrun = Callable[["asyncio.Future[Any]"], None]


@dataclass
class _Breaker:
    failures: int = 0
    open_until: float = 0


class Attempts:
    def __init__(self, default_timeout: float, masker: Masker) -> None:
        self._default_timeout, self._masker = default_timeout, masker
        self._rates = RateLimiter()
        self._breakers: defaultdict[str, _Breaker] = defaultdict(_Breaker)

    def admit(self, tool: Tool, user: User) -> None:
        if rate := tool.spec.rate:
            limits: dict[Hashable, int | None] = {(tool.name, user.id): rate.per_user, tool.name: rate.total}
            if wait := self._rates.take({key: limit for key, limit in limits.items() if limit}):
                message = f"{tool.name} has reached its rate limit."
                raise Failure("rate_limited", message, f"Try again in {math.ceil(wait)} s.", retry_after=wait)
        breaker = self._breakers[tool.system]
        if breaker.open_until:
            if (wait := breaker.open_until - time.monotonic()) > 0:
                message = f"The system behind {tool.name} failed {breaker.failures} times in a row and is being spared."
                raise Failure("breaker_open", message, f"Try again in {math.ceil(wait)} s.", retry_after=wait)
            # This call is the one trial; the others go on waiting for its result.
            breaker.open_until = time.monotonic() + tool.spec.breaker.seconds

    async def run(
        self, tool: Tool, arguments: Json, context: ToolContext, failures: list[Json], overrun: Overrun | None = None
    ) -> Any:
        """Each failed attempt is added to `failures`. A write without a key gets exactly one attempt."""
        spec, breaker = tool.spec, self._breakers[tool.system]
        timeout = spec.timeout or self._default_timeout
        retries = spec.retries if spec.keyed or not spec.writes else 0
        call = tool.runner.prepare(arguments, context)
        attempt, maybe_done = 0, False
        while True:
            try:
                result = await _within(timeout, call, None if tool.runner.remote else overrun)
            except Failure as raised:
                # A later refusal, such as "409 in progress", does not show that an earlier attempt had no effect.
                maybe_done |= raised.maybe_done
                failure = replace(raised, maybe_done=maybe_done, said=self._masker.text(raised.said))
            else:
                breaker.failures = breaker.open_until = 0
                return result
            attempt += 1
            failures.append({"tool": tool.name, "execution_id": context.execution_id, "attempt": attempt})
            failures[-1] |= failure.facts()
            if attempt > retries or not failure.transient or failure.retry_after > timeout:
                break
            await asyncio.sleep(max(failure.retry_after, spec.backoff * 2 ** (attempt - 1) * random.uniform(0.5, 1.5)))
        breaker.failures = breaker.failures + 1 if failure.outage else 0
        breaker.open_until = time.monotonic() + spec.breaker.seconds if breaker.failures >= spec.breaker.failures else 0
        raise failure


async def _within(seconds: float, call: Callable[[], Awaitable[Any]], overrun: Overrun | None) -> Any:
    """With `overrun`, the work is not stopped at the limit: a function cut off half way is worse than a late one."""
    work = asyncio.ensure_future(call()) if overrun else None
    try:
        async with asyncio.timeout(seconds):
            return await (asyncio.shield(work) if work else call())
    except TimeoutError:
        if overrun and work:
            overrun(work)
        raise Failure("timeout", f"No answer came within {seconds:g} s.", "Try again later.", maybe_done=True) from None
