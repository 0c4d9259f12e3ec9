import asyncio

import pytest

from tests.company import confirmed
from tests.fakes.model import calls, says
from tongshi.people import OPERATOR

MODULE = '''
from __future__ import annotations

import asyncio
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tongshi import ToolContext, ToolError, tool

from . import _shared


@dataclass
class Stock:
    units: int
    weekday: int
    asker: str


@tool(effect="read", role="member")
def stock_level(sku: str, day: date, context: ToolContext, copy: int = 1) -> Stock:
    """How many units of a product are in stock."""
    return Stock(_shared.UNITS * copy, day.weekday(), context.user.id)


@tool
async def undeclared() -> None:
    pass


@tool(role="member", timeout=0.3)
async def cancel(order_id: str) -> dict[str, str]:
    if order_id == "A-2":
        raise ToolError("It has shipped.")
    if order_id == "A-3":
        raise KeyError("password=hunter2")
    await asyncio.sleep(0.6)
    Path(__file__).with_name("finished").touch()
    return {"state": "cancelled"}
'''


@pytest.fixture
def company(small_company):
    small_company.files |= {"tools/stock.py": MODULE, "tools/_shared.py": "UNITS = 7"}
    small_company.flow("cancel", "cancel")
    return small_company


async def test_the_schema_comes_from_the_signature(company, model):
    model.will(calls(("stock_level", {"sku": "K", "day": "2027-01-06", "copy": "2"})), says("14."))
    async with company.with_model().open() as assistant:
        await assistant.ask("stock?", user="wei")
        spec = assistant.gate.registry.tools["undeclared"].spec
    assert (spec.role, spec.effect, spec.confirm) == ("admin", "write", True)
    offered = model.offered["stock_level"]
    assert offered["description"] == "How many units of a product are in stock."
    assert (list(offered["parameters"]["properties"]), offered["parameters"]["required"]) == (
        ["sku", "day", "copy"],
        ["sku", "day"],
    )
    assert model.last_result == {"units": 14, "weekday": 2, "asker": "wei"}


async def test_a_tool_error_has_failed_and_any_other_is_unknown(company):
    async with company.open() as assistant:
        declined, crashed = await confirmed(assistant, "cancel A-2"), await confirmed(assistant, "cancel A-3")
    assert (declined.writes[0].state, "It has shipped." in declined.text) == ("failed", True)
    assert (crashed.writes[0].state, "KeyError at stock.py:" in crashed.error.message) == ("unknown", True)
    assert "hunter2" not in crashed.model_dump_json()


async def test_a_slow_write_runs_to_its_end_and_its_answer_is_kept(company):
    async with company.open() as assistant:
        assert (await confirmed(assistant, "cancel A-1")).writes[0].state == "unknown"
        await asyncio.wait_for(assistant.gate.writes.close(), 30)
        [brief] = await assistant.desk.handoffs(OPERATOR)
    assert (company.root / "tools/finished").exists()
    assert brief["late_answer"] == {"outcome": "done", "result": {"state": "cancelled"}}


async def test_a_check_does_not_fail_a_write_that_is_still_running(company):
    check = "check={'tool': 'query_order', 'args': {'order_id': 'A-1'}, 'done_when': 'false', 'failed_when': 'true', "
    module = MODULE.replace("timeout=0.3", f"timeout=0.3, {check}'failed_after_seconds': 0}}")
    company.files["tools/stock.py"] = module.replace("sleep(0.6)", "sleep(3)")
    async with company.open() as assistant:
        write = (await confirmed(assistant, "cancel A-1")).writes[0]
        assert (await assistant.ask("cancel A-1", user="wei")).writes == [write]
        await assistant.desk.settle_write(write.id, OPERATOR, done=False)
        await assistant.gate.writes.close()
        assert [brief["cause"] for brief in await assistant.desk.handoffs(OPERATOR)] == ["settled_as_failed_but_done"]


async def test_an_idempotent_function_is_retried_with_the_same_key(company):
    company.files["tools/stock.py"] = """
from tongshi import ToolContext, tool

keys = []


@tool(role="member", idempotent=True, backoff=0)
async def cancel(order_id: str, context: ToolContext) -> str:
    keys.append(context.idempotency_key)
    if len(keys) == 1:
        raise ConnectionError
    return " ".join(keys)
"""
    async with company.open() as assistant:
        reply = await confirmed(assistant, "cancel A-1")
    assert reply.text == f"{reply.writes[0].id} {reply.writes[0].id}\n\nDone: cancel."
