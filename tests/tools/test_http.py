from urllib.parse import unquote

import pytest

from tests.fakes.model import calls, says
from tests.fakes.shop import Fault, Shop

AWKWARD = ["../admin", "a&b=c", "{{ 7*7 }}", "a/b?c#d", "%2e%2e", '"},{"x', "张 伟+1", "${HOME}", "{% raw %}", "a\\b;c"]


@pytest.fixture
def send(small_company, shop, model):
    value = "{{ order_id }}"
    small_company.tools["refund"] |= {"confirm": False}
    small_company.tools["refund"]["http"] = {
        "method": "POST",
        "url": f"{shop.url}/单据/{value}/x?inline={value}",
        "query": {"q": value},
        "headers": {"X-Order": value},
        "json": {"whole": value, "inside": f"<{value}>", "nested": [{"deep": value}]},
    }

    async def send(text):
        model.will(calls(("refund", {"order_id": text})), says("So."))
        async with small_company.with_model().open() as assistant:
            await assistant.ask("go", user="wei")

    return send


@pytest.mark.parametrize("text", AWKWARD)
async def test_an_argument_arrives_as_that_text_in_its_own_place(send, shop, text):
    await send(text)
    [seen] = shop.requests
    assert [unquote(segment) for segment in seen.raw_path.split("/")] == ["", "单据", text, "x"]
    assert seen.query == [("inline", text), ("q", text)]
    assert seen.headers["X-Order"] == text
    assert seen.body == {"whole": text, "inside": f"<{text}>", "nested": [{"deep": text}]}


@pytest.mark.parametrize("text", ["..", ".", "", "a\r\nX-Admin: 1"])
async def test_what_cannot_be_kept_in_its_place_is_refused(send, shop, model, text):
    await send(text)
    assert shop.requests == []
    assert model.last_result["error"]["code"] == "invalid_arguments"


async def test_a_variable_is_not_rendered_as_a_template(small_company, shop, monkeypatch):
    monkeypatch.setenv("ODD", "p{{ 7*7 }}{#w")
    small_company.tools["query_order"]["http"]["headers"] = {"X-Key": "${ODD}"}
    async with small_company.open() as assistant:
        await assistant.ask("status A-1", user="wei")
    assert shop.requests[0].headers["X-Key"] == "p{{ 7*7 }}{#w"


async def test_a_redirect_is_followed_on_the_same_host_only(small_company, shop):
    with Shop() as elsewhere:
        redirects = [{"Location": "/orders/A-3"}, {"Location": f"{elsewhere.url}/orders/A-1"}]
        shop.fail("/orders/A-1", *(Fault(302, headers=headers) for headers in redirects))
        async with small_company.open() as assistant:
            assert (await assistant.ask("status A-1", user="wei")).text == "A-3: shipped"
            assert (await assistant.ask("status A-1", user="wei")).error.code == "bad_response"
        assert elsewhere.requests == []


async def test_one_persons_cookie_is_not_sent_for_the_next(small_company, shop):
    small_company.tools["query_order"]["http"]["url"] = shop.url.replace("127.0.0.1", "localhost") + "/orders/A-1"
    shop.fail("/orders", Fault(headers={"Set-Cookie": "session=wei"}))
    async with small_company.open() as assistant:
        for user in ["wei", "fang"]:
            await assistant.ask("status A-1", user=user)
    assert "Cookie" not in shop.requests[1].headers


async def test_an_oversized_answer_is_refused(small_company, shop):
    shop.fail("/orders", Fault(body="x" * 6_000_000))
    async with small_company.open() as assistant:
        assert "5,000,000 bytes" in (await assistant.ask("status A-1", user="wei")).error.message


async def test_the_model_sees_what_is_kept_and_the_trace_has_the_rest(small_company, shop, model):
    small_company.tools["query_order"]["keep"] = ["id", "lines.sku"]
    shop.orders["A-1"]["lines"] = [{"sku": 12345678901234567890123, "cost": 3}]
    model.will(calls(("query_order", {"order_id": "A-1"})), says("So."))
    async with small_company.with_model().open() as assistant:
        reply = await assistant.ask("what is in it", user="wei")
        trace = await assistant.desk.trace(reply.trace_id, assistant.workspace.directory.asker("wei", "python"))
    assert model.last_result == {"id": "A-1", "lines": [{"sku": 12345678901234567890123}]}
    assert next(step for step in trace["steps"] if step["kind"] == "tool")["result"]["amount"] == 120
