import json

import pytest

from tests.company import audit_rows
from tests.fakes.model import calls, says
from tongshi.errors import TongshiError

SCHEMA = {
    "type": "object",
    "required": ["line"],
    "properties": {
        "line": {"enum": ["sh10", "sh2"]},
        "count": {"type": "integer", "default": 5},
        "price": {"type": "number"},
        "express": {"type": "boolean"},
        "code": {"type": "string", "pattern": r"^\d+$"},
        "day": {"type": "string", "format": "date"},
        "stops": {"type": "array", "items": {"$ref": "#/$defs/stop"}},
    },
    "$defs": {"stop": {"type": "object", "properties": {"n": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}}},
}


@pytest.fixture
def propose(small_company, shop, model):
    http = {"method": "POST", "url": f"{shop.url}/trains", "json": "{{ args }}"}
    small_company.read("trains", "", parameters=SCHEMA, aliases={"line": {"10号线": "sh10"}}, http=http)

    async def propose(arguments):
        model.will(calls(("trains", arguments)), says("So."))
        async with small_company.with_model().open() as assistant:
            await assistant.ask("trains", user="wei")
        return shop.requests[0].body if shop.requests else model.last_result["error"]

    return propose


async def test_safe_coercion_defaults_and_aliases(propose):
    given = {"line": "１０号线", "price": "2.50", "express": "true", "code": 12, "day": None, "stops": [{"n": "3"}]}
    sent = {"line": "sh10", "price": 2.5, "express": True, "code": "12", "stops": [{"n": 3}], "count": 5}
    assert json.dumps(await propose(given), sort_keys=True) == json.dumps(sent, sort_keys=True)


@pytest.mark.parametrize(
    ("given", "suggested"),
    [
        ({"line": "sh1"}, "`sh10`"),
        ({}, "`line` must fit"),
        ({"line": "sh2", "cont": 1}, "`count`"),
        ({"line": "sh2", "count": "3.5"}, "integer"),
        ({"line": "sh2", "count": "007"}, "integer"),
        ({"line": "sh2", "count": True}, "integer"),
        ({"line": "sh2", "price": "1,5"}, "number"),
        ({"line": "sh2", "express": "yes"}, "boolean"),
        ({"line": "sh2", "code": "12\n"}, "pattern"),
        ({"line": "sh2", "day": "2027-02-30"}, "date"),
        ({"line": "sh2", "code": "1" * 200_000}, "less"),
        ('{"line": "sh2", "count": 1', "JSON object"),
        ('{"line": "sh2", "price": NaN}', "JSON object"),
        ("[" * 5000, "JSON object"),
    ],
    ids=range(14),
)
async def test_a_doubtful_argument_is_refused_with_a_suggestion(propose, given, suggested):
    error = await propose(given)
    assert error["code"] == "invalid_arguments"
    assert suggested in error["suggestion"]


async def test_a_remote_reference_is_not_fetched(small_company, shop):
    small_company.tools["refund"]["parameters"] = {"$ref": f"{shop.url}/schema.json"}
    with pytest.raises(TongshiError, match="not a valid JSON Schema"):
        async with small_company.open():
            pass
    assert shop.requests == []


@pytest.mark.parametrize("arguments", [{"password": "hunter2"}, '{"password": "hunter2"'])
async def test_a_refused_password_is_not_audited(small_company, model, arguments):
    small_company.tools["refund"]["parameters"] = {"properties": {"order_id": {}, "password": {"minLength": 12}}}
    model.will(calls(("refund", arguments)), says("Too short."))
    async with small_company.with_model().open() as assistant:
        await assistant.ask("set it", user="wei")
        [row] = await audit_rows(assistant)
    assert (row["outcome"], "hunter2" in str(row)) == ("invalid_arguments", False)


async def test_every_call_records_its_reason_id_and_duration(small_company, model):
    model.will(calls(("query_order", {"order_id": "A-1"}), why="To see the status."))
    model.will(calls(("query_order", {"order_id": "A-3"})), says("Paid."))
    async with small_company.with_model().open() as assistant:
        reply = await assistant.ask("where is it", user="wei")
        rows = await audit_rows(assistant)
    assert [(row["reason"], row["outcome"]) for row in rows] == [("To see the status.", "ok"), ("", "ok")]
    assert len({row["execution_id"] for row in rows}) == 2
    assert all(row["duration_ms"] > 0 and row["trace_id"] == reply.trace_id for row in rows)
    assert reply.text == "Paid."
