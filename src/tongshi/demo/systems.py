"""The demo company's HR, expenses, approvals and shop: an ordinary HTTP service that knows nothing of Tongshi."""

import hmac
import socket
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from aiohttp import web

from tongshi.demo.company_data import EXPENSES, STAFF, approval, records_of, working_days_after
from tongshi.jsontext import Json, dumps, loads

_HISTORY_DAYS, _RETURN_DAYS = 70, 30
_PUBLIC = ("id", "name", "name_en", "department")


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Systems:
    """Each public method is one endpoint. It takes the path, query and body values together."""

    def __init__(self, database: sqlite3.Connection, today: Callable[[], date]) -> None:
        self._database, self._today = database, today
        database.execute("CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, body TEXT, PRIMARY KEY (kind, id))")

    def employees(self, given: Json) -> Any:
        wanted = given.get("q", "").lower()
        found = [e for e in self._all("employee") if not wanted or wanted in [e[key].lower() for key in _PUBLIC]]
        return [{key: employee[key] for key in _PUBLIC} for employee in found]

    def employee(self, given: Json) -> Any:
        return self._get("employee", given["id"])

    def request_leave(self, given: Json) -> Any:
        employee = self._get("employee", given["employee"])
        if given["days"] > employee["leave_days_left"]:
            raise _Refusal(409, "年假余额不足 Not enough leave is left")
        self._put("employee", employee | {"leave_days_left": employee["leave_days_left"] - given["days"]})
        return self._add("leave", "LV", given | {"status": "approved"})

    def claims(self, given: Json) -> Any:
        return self._search("claim", given, "employee", "id")

    def submit_claim(self, given: Json) -> Any:
        claimant = next(person for person in STAFF if person.id == self._get("employee", given["employee"])["id"])
        kind_en = next((english for kind, english, _ in EXPENSES if kind == given["kind"]), given["kind"])
        suffix = f"{self._today():%Y%m%d}-{100 + len(self._all('claim'))}"
        self._put("approval", approval(f"AP-{suffix}", claimant, 0))
        filed = {
            "id": f"EXP-{suffix}",
            "date": str(self._today()),
            "approval": f"AP-{suffix}",
            "kind_en": kind_en,
        }
        return self._put("claim", given | filed)

    def approval(self, given: Json) -> Any:
        return self._get("approval", given["id"])

    def orders(self, given: Json) -> Any:
        return self._search("order", given, "buyer", "id", "product")

    def order(self, given: Json) -> Any:
        return self._get("order", given["id"])

    def purchase(self, given: Json) -> Any:
        order = self._get("order", given["id"])
        deadline = date.fromisoformat(order["date"]) + timedelta(_RETURN_DAYS)
        verdict = (
            order["status"] if order["status"] != "delivered" else "too_late" if self._today() > deadline else "ok"
        )
        return {"buyer": order["buyer"], "verdict": verdict, "deadline": str(deadline), "ticket": order.get("ticket")}

    def create_return(self, given: Json) -> Any:
        if self.purchase({"id": given["order"]})["verdict"] != "ok":
            raise _Refusal(409, "这个订单不能退货 This order cannot be returned")
        ticket = self._add("return", "RT", given)
        self._put("order", self._get("order", given["order"]) | {"status": "returning", "ticket": ticket["id"]})
        return ticket

    def notify_warehouse(self, given: Json) -> Any:
        self._get("return", given["ticket"])
        pickup = working_days_after(self._today(), 2)
        return self._add(
            "notice", "WH", given | {"pickup": str(pickup), "refund_by": str(working_days_after(pickup, 3))}
        )

    def refund(self, given: Json) -> Any:
        order = self._get("order", given["order"])
        if order["status"] == "refunded":
            raise _Refusal(409, "这个订单已经退款 This order is already refunded")
        self._put("order", order | {"status": "refunded"})
        return self._add("refund", "RF", given | {"amount": order["amount"]})

    def handle(self, endpoint: Callable[["Systems", Json], Any], given: Json, key: str | None) -> Any:
        """One transaction. A repeated idempotency key gets the first answer."""
        with self._database:
            self._catch_up()
        with self._database:
            if key and (earlier := self._find("key", key)):
                return earlier["answer"]
            answer = endpoint(self, given)
            if key:
                self._put("key", {"id": key, "answer": answer})
            return answer

    def _catch_up(self) -> None:
        today, clock = self._today(), self._find("clock", "seeded")
        if clock is None:
            for number, person in enumerate(STAFF, 1):
                self._put("employee", person.record(number))
        missing = min((today - date.fromisoformat(clock["until"])).days, _HISTORY_DAYS) if clock else _HISTORY_DAYS
        for age in range(missing):
            for kind, record in records_of(today - timedelta(age), today):
                self._put(kind, record)
        if missing > 0:
            self._put("clock", {"id": "seeded", "until": str(today)})

    def _search(self, kind: str, given: Json, *fields: str) -> list[Json]:
        found = [
            record
            for record in self._all(kind)
            if all(given.get(field, record[field]) == record[field] for field in fields)
            and given.get("from", "") <= record["date"] <= given.get("to", "9")
        ]
        return sorted(found, key=lambda record: (record["date"], record["id"]), reverse=True)[
            : int(given.get("limit", 20))
        ]

    def _all(self, kind: str) -> list[Json]:
        return [loads(body) for (body,) in self._database.execute("SELECT body FROM records WHERE kind = ?", [kind])]

    def _find(self, kind: str, record_id: str) -> Json | None:
        row = self._database.execute("SELECT body FROM records WHERE kind = ? AND id = ?", [kind, record_id]).fetchone()
        return loads(row[0]) if row else None

    def _get(self, kind: str, record_id: str) -> Json:
        if (record := self._find(kind, record_id)) is None:
            raise _Refusal(404, f"no such {kind}")
        return record

    def _put(self, kind: str, record: Json) -> Json:
        self._database.execute("REPLACE INTO records VALUES (?, ?, ?)", [kind, record["id"], dumps(record)])
        return record

    def _add(self, kind: str, prefix: str, record: Json) -> Json:
        return self._put(kind, record | {"id": f"{prefix}-{1001 + len(self._all(kind))}"})


_ENDPOINTS: dict[str, Callable[[Systems, Json], Any]] = {
    "GET /hr/employees": Systems.employees,
    "GET /hr/employees/{id}": Systems.employee,
    "POST /hr/leave": Systems.request_leave,
    "GET /expenses": Systems.claims,
    "POST /expenses": Systems.submit_claim,
    "GET /approvals/{id}": Systems.approval,
    "GET /shop/orders": Systems.orders,
    "GET /shop/orders/{id}": Systems.order,
    "GET /shop/orders/{id}/purchase": Systems.purchase,
    "POST /shop/returns": Systems.create_return,
    "POST /shop/warehouse/notices": Systems.notify_warehouse,
    "POST /shop/refunds": Systems.refund,
}


def _handler(
    systems: Systems, endpoint: Callable[[Systems, Json], Any], key: str
) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        try:
            if not hmac.compare_digest(request.headers.get("X-Api-Key", "").encode(errors="replace"), key.encode()):
                raise _Refusal(401, "wrong X-Api-Key")
            given = {**request.query, **(await request.json() if request.can_read_body else {}), **request.match_info}
            return web.json_response(
                systems.handle(endpoint, given, request.headers.get("Idempotency-Key")), dumps=dumps
            )
        except _Refusal as refusal:
            return web.json_response({"message": refusal.message}, status=refusal.status)
        except (KeyError, ValueError, TypeError) as error:
            return web.json_response({"message": f"missing or wrong value: {error}"}, status=400)

    return handle


@asynccontextmanager
async def running_systems(
    state: Path, listener: socket.socket, key: str, today: Callable[[], date]
) -> AsyncIterator[None]:
    with closing(sqlite3.connect(state)) as database:
        systems, app = Systems(database, today), web.Application()
        for route, endpoint in _ENDPOINTS.items():
            method, path = route.split()
            app.router.add_route(method, path, _handler(systems, endpoint, key))
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()
