import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.company import card_for
from tests.fakes.model import calls, event, says
from tongshi import Text
from tongshi.respond.wording import Wording


@pytest.fixture
def company(small_company):
    small_company.files["knowledge/leave.md"] = "# Leave\nAnnual leave is 12 days."
    return small_company.with_model()


async def test_a_request_that_no_flow_knows_is_solved_in_several_calls(company, shop, model):
    model.will(calls(("query_order", {"order_id": "A-1"}), ("query_order", {"order_id": "A-3"})))
    model.will(calls(("refund", {"order_id": "A-3"}), why="It is the cheaper one."), says("Your ticket is R-1."))
    async with company.open() as assistant:
        asked = await assistant.ask("give back the cheaper of A-1 and A-3", user="wei")
        assert (asked.status, asked.route, shop.effects) == ("needs_confirmation", "agent", [])
        assert asked.usage.model_dump() == {"model_calls": 2, "input_tokens": 20, "output_tokens": 4}
        done = await assistant.confirm(asked.confirmations[0].id, user="wei")
    assert done.text == "Your ticket is R-1.\n\nDone: refund."
    assert model.last_result == {"state": "done", "result": {"ticket": "R-1"}}


async def test_text_streams_before_the_model_has_finished(company, model):
    heard = threading.Event()
    model.will([*says("First. Sec"), lambda: heard.wait(60), *says("ond.")])
    pieces = []
    async with company.open() as assistant:
        async for item in assistant.stream("go", user="wei"):
            if isinstance(item, Text):
                pieces.append(item.text)
                heard.set()
    assert (pieces, item.text) == (["First.", " Second."], "First. Second.")


async def test_a_citation_must_be_a_passage_that_the_model_was_given(company, model):
    model.will(says("<think>hm. hm.</think>\nIt is 12 days [1]. And more [2]."))
    async with company.open() as assistant:
        reply = await assistant.ask("how much annual leave?", user="wei")
    assert "[1] leave.md > Leave\nAnnual leave is 12 days." in model.requests[0]["messages"][0]["content"]
    assert (reply.text, [c.document for c in reply.citations]) == ("It is 12 days [1]. And more.", ["leave.md"])


@given(st.lists(st.sampled_from(["a", "好", "。", ". ", " ", "\n", "[1]", "[", "3.5"])), st.integers(1, 7))
def test_wording_does_not_depend_on_how_the_stream_was_cut(parts, size):
    text, whole, cut = "".join(parts), Wording([]), Wording([])
    shown = [cut.add(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join([*shown, cut.finish()]) == whole.add(text) + whole.finish()


BROKEN = {
    "refused": [401],
    "busy": [503] * 3,
    "error in stream": [event({"error": {"message": "overloaded"}})],
    "broke off": [event({"choices": [{"delta": {"content": "It is 9"}}]})],
    "not json": [b"data: <html>\n\n"],
    "empty": [[]],
    "hanging": [[60]],
}


@pytest.mark.parametrize("steps", BROKEN.values(), ids=BROKEN)
async def test_with_the_model_down_documents_are_quoted_and_flows_run(company, model, steps):
    company.limits["turn_seconds"] = 4
    model.will(*steps)
    async with company.open() as assistant:
        reply = await assistant.ask("how much annual leave?", user="wei")
        assert (await assistant.ask("status A-1", user="wei")).text == "A-1: paid"
    assert (reply.status, reply.route, reply.citations[0].document) == ("answered", "knowledge", "leave.md")
    assert "model is unavailable" in reply.text


async def test_a_confirmed_write_is_reported_though_the_model_is_down(company, model):
    model.will(calls(("refund", {"order_id": "A-1"})), 400, 400)
    async with company.open() as assistant:
        reply = await assistant.confirm((await card_for(assistant, "my money")).id, user="wei")
        assert (await assistant.ask("anything else", user="wei")).error.code == "model_unavailable"
    assert (reply.status, reply.text) == ("answered", "Done: refund.")


async def test_the_steps_run_out(company, model):
    company.limits["steps"] = 2
    model.will(*[calls(("query_order", {"order_id": "A-1"}))] * 2)
    async with company.open() as assistant:
        assert (await assistant.ask("loop", user="wei")).error.code == "step_limit"


async def test_code_says_that_a_refused_write_changed_nothing(company, model):
    model.will(calls(("refund", {})), says("Refunded!"))
    async with company.open() as assistant:
        assert (await assistant.ask("my money", user="wei")).text.endswith("Nothing was changed.")


def fragment(arguments, name=None, **keys):
    return {"tool_calls": [{**keys, "function": {"arguments": arguments} | ({"name": name} if name else {})}]}


NAME, ONE, THREE = "query_order", json.dumps({"order_id": "A-1"}), json.dumps({"order_id": "A-3"})
DIALECTS = {
    "no index or id": [fragment(ONE, NAME), fragment(THREE[:4], NAME), fragment(THREE[4:])],
    "shared index": [fragment(ONE, NAME, index=0, id="a"), fragment(THREE, NAME, index=0, id="b")],
    "shared id": [fragment(ONE, NAME, index=1, id="a"), fragment(THREE, NAME, index=2, id="a")],
    "object arguments": [fragment(json.loads(ONE), NAME, index=0), fragment(json.loads(THREE), NAME, index=1)],
    "interleaved, with changing ids and repeated names": [
        fragment(ONE[:4], NAME, index=0, id="a"),
        fragment(THREE[:4], NAME, index=1, id="b"),
        fragment(ONE[4:], NAME, index=0, id="c"),
        fragment(THREE[4:], index=1, id=""),
    ],
}


@pytest.mark.parametrize("deltas", DIALECTS.values(), ids=DIALECTS)
async def test_calls_are_assembled_from_each_dialect(company, shop, model, deltas):
    model.will(deltas, says("Both."))
    async with company.open() as assistant:
        await assistant.ask("both", user="wei")
    assert [seen.raw_path for seen in shop.requests] == ["/orders/A-1", "/orders/A-3"]
    assert len({message["tool_call_id"] for message in model.requests[-1]["messages"][-2:]}) == 2
