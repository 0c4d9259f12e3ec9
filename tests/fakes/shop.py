import asyncio
import json
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes import Fake


@dataclass
class Fault:
    """What goes wrong with one request. `acts` is whether a write takes effect all the same."""

    status: int = 200
    acts: bool = False
    before: float = 0
    after: float = 0
    drop: bool = False
    headers: dict = field(default_factory=dict)
    body: object = None


@dataclass
class Seen:
    method: str
    raw_path: str
    query: list
    headers: object
    body: object


class Shop(Fake):
    """Any request but a GET is an effect. It honours Idempotency-Key."""

    def __init__(self):
        self.orders = {
            "A-1": {"id": "A-1", "buyer": "wei", "status": "paid", "amount": 120, "phone": "13812345678", "views": 1},
            "A-2": {"id": "A-2", "buyer": "yang", "status": "paid", "amount": 5000, "phone": "13900001111", "views": 1},
            "A-3": {"id": "A-3", "buyer": "wei", "status": "shipped", "amount": 80, "phone": "13812345678", "views": 1},
        }
        self.requests, self.effects, self._keys = [], [], {}
        self._faults = defaultdict(deque)

    def fail(self, prefix, *faults):
        self._faults[prefix].extend(faults)

    def hits(self, prefix):
        return [seen for seen in self.requests if seen.raw_path.startswith(prefix)]

    async def handle(self, request):
        data = await request.read()
        path = request.raw_path.partition("?")[0]
        seen = Seen(request.method, path, list(request.query.items()), request.headers, json.loads(data or "null"))
        self.requests.append(seen)
        planned = next((queue for prefix, queue in self._faults.items() if queue and path.startswith(prefix)), None)
        fault = planned.popleft() if planned else Fault(acts=True)
        await asyncio.sleep(fault.before)
        status, answer = self._read(seen) if seen.method == "GET" else (200, self._write(seen) if fault.acts else None)
        await asyncio.sleep(fault.after)
        if fault.drop:
            request.transport.abort()
        status = status if fault.status == 200 else fault.status
        return web.json_response(fault.body or answer, status=status, headers=fault.headers)

    def _read(self, seen):
        _, kind, *rest = seen.raw_path.split("/")
        if kind == "orders" and rest:
            return (200, self.orders[rest[0]]) if rest[0] in self.orders else (404, {"message": "no such order"})
        if kind == "orders":
            return 200, {"total": len(self.orders), "data": {"items": list(self.orders.values())}}
        if kind == "refunds":
            return 200, [effect.body for effect in self.effects if effect.body["order"] == rest[0]]
        return 200, {"ok": True}

    def _write(self, seen):
        key = seen.headers.get("Idempotency-Key") or object()
        if key not in self._keys:
            self.effects.append(seen)
            self._keys[key] = {"ticket": f"R-{len(self.effects)}"}
        return self._keys[key]
