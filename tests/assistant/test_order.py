import asyncio
import time

import pytest

from tests.company import until
from tests.fakes.model import calls, says
from tests.fakes.shop import Fault
from tongshi import Reply, Step, Text
from tongshi.errors import BadInput, Conflict
from tongshi.store import turns


async def test_simultaneous_messages_run_in_order_and_none_is_lost(company, model):
    model.improvise = lambda request: [0.01, *says(f"{(len(request['messages']) - 2) // 2} before")]
    async with company.with_model().open() as one, company.open() as other:
        asked = [each.ask(f"message {n}", user="wei", conversation="c") for n, each in enumerate([one, other] * 6)]
        await asyncio.gather(*asked)
        history = await one.history("c", user="wei")
    numbers = [int(message["text"].split()[1]) for message in history[::2]]
    assert sorted(numbers) == list(range(12))
    assert [n for n in numbers if n % 2] == [1, 3, 5, 7, 9, 11]
    assert [message["text"] for message in history[1::2]] == [f"{n} before" for n in range(12)]


async def test_a_repeated_id_does_nothing_twice_in_flight_or_after_a_restart(company, shop):
    company.tools["refund"]["confirm"] = False
    shop.fail("/refunds", Fault(acts=True, before=0.2))
    async with company.open() as one, company.open() as other:
        replies = await asyncio.gather(*(each.ask("refund A-1", user="wei", id="m1") for each in [one, other] * 3))
    async with company.open() as assistant:
        replies.append(await assistant.ask("refund A-1", user="wei", id="m1"))
        with pytest.raises(Conflict):
            await assistant.ask("refund A-3", user="wei", id="m1")
        assert (await assistant.ask("status A-2", user="yang", id="m1")).text == "A-2: paid"
    assert all(reply == replies[0] for reply in replies)
    assert len(shop.effects) == 1


async def test_a_conversation_survives_a_restart_and_is_private(company, model):
    model.will(calls(("query_order", {"order_id": "A-1"}), reasoning_content="hmm"), says("Paid."), *[says("So.")] * 2)
    async with company.with_model().open() as assistant:
        await assistant.ask("my first order?", user="wei", conversation="c")
    async with company.open() as assistant:
        await assistant.ask("and then?", user="wei", conversation="c")
        remembered = model.requests[-1]["messages"]
        await assistant.ask("what did I say?", user="yang", conversation="c")
        assert len(await assistant.history("c", user="yang")) == 2
        assert [m["seq"] for m in await assistant.history("c", user="wei", after=1)] == [2, 3, 4]
    assert [m["role"] for m in remembered] == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert remembered[2]["reasoning_content"] == "hmm"
    assert len(model.requests[-1]["messages"]) == 2


async def test_a_dead_process_s_message_runs_before_the_next(company):
    async with company.open() as assistant:
        orphan = assistant.admit("status", "wei", "c", None)
        await assistant.database.write(turns.accept, orphan, "dead", 0.2, False)
        assert (await assistant.ask("A-1", user="wei", conversation="c")).text == "A-1: paid"


async def test_a_message_left_long_ago_is_not_acted_on(company, shop):
    company.tools["refund"]["confirm"] = False
    async with company.open() as assistant:
        request = assistant.admit("refund A-1", "wei", "c", None).request
        orphan = turns.Message("old", "wei", request, time.time() - 86400, "m1")
        await assistant.database.write(turns.accept, orphan, "dead", -1, False)
        assert (await assistant.ask("refund A-1", user="wei", id="m1")).error.code == "interrupted"
    assert shop.effects == []


async def test_a_turn_that_lost_its_lease_cannot_write(company, shop):
    company.tools["refund"]["confirm"] = False
    company.flows["status"]["steps"].append({"tool": "refund", "args": {"order_id": "{{ order_id }}"}})
    company.limits["lease_seconds"] = 600
    shop.fail("/orders", Fault(before=1))
    async with company.open() as frozen, company.open() as other:
        slow = asyncio.create_task(frozen.ask("status A-1", user="wei", id="m1"))
        await until(lambda: shop.requests)
        await other.database.write(lambda c: c.exec_driver_sql("UPDATE turns SET lease_until = 1"))
        assert await other.ask("status A-1", user="wei", id="m1") == await slow
        assert len(await other.history((await slow).conversation, user="wei")) == 2
    assert len(shop.effects) == 1


async def test_a_stream_is_steps_and_text_then_the_reply_and_outlives_its_reader(company):
    async with company.open() as assistant:
        events = [event async for event in assistant.stream("status A-1", user="wei")]
        abandoned = assistant.stream("status A-3", user="wei", conversation="c")
        await anext(abandoned)
        await abandoned.aclose()
    assert [type(event) for event in events] == [Step, Step, Text, Reply]
    assert events[2].text == events[3].text == "A-1: paid"
    async with company.open() as assistant:
        assert (await assistant.history("c", user="wei"))[-1]["text"] == "A-3: shipped"


@pytest.mark.parametrize("bad", [{"text": " "}, {"text": "x" * 20_001}, {"text": "\ud800"}, {"id": "\x00"}])
async def test_bad_messages_are_refused(small_company, bad):
    async with small_company.open() as assistant:
        with pytest.raises(BadInput):
            await assistant.ask(**{"text": "hello", "user": "wei"} | bad)


async def test_awkward_text_is_stored_as_it_came(company):
    text = "a\x00b 😀 \\u0000 '; DROP TABLE turns; -- {{ 7*7 }} %s"
    async with company.open() as assistant:
        await assistant.ask(text, user="wei", conversation="对话/1")
        assert (await assistant.history("对话/1", user="wei"))[0]["text"] == text


async def test_the_message_rate_is_per_user(small_company):
    small_company.limits["messages_per_minute"] = 2
    async with small_company.open() as assistant:
        replies = [await assistant.ask("status A-1", user=user) for user in ["wei", "wei", "wei", "fang"]]
    assert [reply.error and reply.error.code for reply in replies] == [None, None, "rate_limited", None]
