import asyncio
import socket

import pytest

from tests.company import audit_rows, card_for, confirmed, until
from tests.fakes.model import calls
from tests.fakes.shop import Fault
from tongshi.errors import Conflict, Forbidden
from tongshi.people import OPERATOR

CHECK = {
    "tool": "refunds_of",
    "args": {"order_id": "{{ order_id }}"},
    "done_when": "result",
    "failed_when": "not result",
}
LOST = [Fault(500, acts=True), Fault(acts=True, drop=True), Fault(acts=True, after=5), Fault(303, acts=True)]


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize("fault", LOST, ids=["5xx", "dropped", "timeout", "redirect"])
async def test_a_lost_answer_without_a_key_is_unknown_and_never_sent_again(company, shop, fault, method):
    company.tools["refund"]["timeout"] = 0.5
    company.tools["refund"]["http"]["method"] = method
    shop.fail("/refunds", fault)
    async with company.open() as assistant:
        reply = await confirmed(assistant)
        assert (reply.status, reply.writes[0].state) == ("handed_off", "unknown")
        assert "Outcome unknown" in reply.text
        again = await assistant.ask("refund A-1", user="wei")
        assert (again.writes, again.confirmations) == (reply.writes, [])
        [handoff] = await assistant.desk.handoffs(OPERATOR)
        assert (handoff["write"], len(handoff["failures"])) == (reply.writes[0].id, 1)
    assert len(shop.hits("/refunds")) == 1


async def test_a_keyed_write_is_retried_with_the_same_key(company, shop):
    company.tools["refund"]["idempotency_header"] = "Idempotency-Key"
    shop.fail("/refunds", Fault(503, acts=True), Fault(drop=True))
    async with company.open() as assistant:
        reply = await confirmed(assistant)
    assert reply.writes[0].state == "done"
    assert [seen.headers["Idempotency-Key"] for seen in shop.hits("/refunds")] == [reply.writes[0].id] * 3
    assert len(shop.effects) == 1


async def test_a_refusal_after_a_lost_attempt_does_not_prove_failure(company, shop):
    company.tools["refund"]["idempotency_header"] = "Idempotency-Key"
    shop.fail("/refunds", Fault(504, acts=True), Fault(409))
    async with company.open() as assistant:
        assert (await confirmed(assistant)).writes[0].state == "unknown"


@pytest.mark.parametrize("fault", [Fault(422, body={"message": "too late"}), Fault(429), Fault(307)])
async def test_a_refused_write_has_failed_and_can_be_asked_for_again(company, shop, fault):
    shop.fail("/refunds", fault)
    async with company.open() as assistant:
        reply = await confirmed(assistant)
        assert (reply.status, reply.writes[0].state, len(shop.hits("/refunds"))) == ("failed", "failed", 1)
        assert ("too late" in reply.text) == (fault.status == 422)
        assert (await confirmed(assistant)).writes[0].state == "done"


async def test_a_write_that_never_connected_has_failed(small_company):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        small_company.tools["refund"]["http"]["url"] = f"http://127.0.0.1:{closed.getsockname()[1]}/refunds"
        async with small_company.open() as assistant:
            reply = await confirmed(assistant)
    assert (reply.writes[0].state, reply.error.code) == ("failed", "unreachable")


async def test_a_write_just_finished_asks_before_it_is_repeated(company, shop):
    company.tools["refund"]["confirm"] = False
    async with company.open() as assistant:
        await assistant.ask("refund A-1", user="wei")
        card = await card_for(assistant)
        assert "already done" in card.summary
        assert len(shop.effects) == 1
        await assistant.confirm(card.id, user="wei")
    assert len(shop.effects) == 2


async def test_the_same_write_from_many_conversations_at_once_happens_once(company, shop):
    company.tools["refund"]["confirm"] = False
    async with company.open() as one, company.open() as other:
        await asyncio.gather(*(each.ask("refund A-1", user="wei") for each in [one, other] * 10))
    assert len(shop.effects) == 1


async def test_a_check_settles_a_lost_answer(company, shop):
    company.read("refunds_of", "/refunds/{{ order_id }}")
    company.write("refund", "/pay", check=CHECK)
    shop.fail("/pay", Fault(500, acts=True))
    async with company.open() as assistant:
        reply = await confirmed(assistant)
        assert (reply.status, reply.text) == ("answered", "Done: refund.")
        assert await assistant.desk.handoffs(OPERATOR) == []
    assert len(shop.effects) == 1


async def test_a_check_does_not_call_a_write_failed_while_it_may_be_on_its_way(company, shop):
    company.read("refunds_of", "/refunds/{{ order_id }}")
    company.write("refund", "/pay", check=CHECK, timeout=0.2)
    company.write("notify", "/notices", confirm=False)
    company.flows["refund"]["steps"].append({"tool": "notify", "args": {"order_id": "{{ order_id }}"}})
    shop.fail("/pay", Fault(acts=True, before=1.5))
    async with company.open() as assistant:
        assert (await confirmed(assistant)).writes[0].state == "unknown"
        await until(lambda: shop.effects)
        again = await assistant.ask("refund A-1", user="wei")
        assert (again.status, again.writes[0].state) == ("answered", "done")
        assert [brief["cause"] for brief in await assistant.desk.handoffs(OPERATOR)] == ["flow_stopped_half_way"]
        assert (await assistant.history("c", user="wei"))[-1]["text"] == "Done: refund."
    assert len(shop.effects) == 1


async def test_a_check_calls_it_failed_later(company, shop):
    company.read("refunds_of", "/refunds/{{ order_id }}")
    company.write("refund", "/pay", check=CHECK | {"failed_after_seconds": 0.1})
    shop.fail("/pay", Fault(500))
    async with company.open() as assistant:
        assert (await confirmed(assistant)).writes[0].state == "unknown"
        await asyncio.sleep(0.15)
        assert await assistant.desk.unsettled_writes(OPERATOR) == []
        assert (await assistant.history("c", user="wei"))[-1]["reply"]["writes"][0]["state"] == "failed"


async def test_an_admin_settles_an_unknown_write_and_the_asker_is_told(company, shop):
    shop.fail("/refunds", Fault(502))
    async with company.open() as assistant:
        desk, people = assistant.desk, assistant.workspace.directory
        write = (await confirmed(assistant)).writes[0]
        with pytest.raises(Forbidden):
            await desk.settle_write(write.id, people.get("wei"), done=False)
        await desk.settle_write(write.id, people.get("boss"), done=False, note="not in the ledger")
        with pytest.raises(Conflict):
            await desk.settle_write(write.id, people.get("boss"), done=True)
        assert "Failed" in (await assistant.history("c", user="wei"))[-1]["text"]
        assert (await audit_rows(assistant, "write_settled"))[0]["by"] == "boss"
        assert await desk.handoffs(OPERATOR) == []
        assert (await confirmed(assistant)).writes[0].state == "done"


async def test_neither_a_time_limit_nor_a_caller_who_leaves_cancels_a_sent_write(company, shop):
    company.limits["turn_seconds"] = 2
    shop.fail("/refunds", Fault(acts=True, before=2.5), Fault(acts=True, before=0.3))
    async with company.open() as assistant:
        late = await confirmed(assistant)
        assert (late.error.code, late.writes[0].state) == ("turn_timeout", "done")
        assert "Done: refund" in late.text
        assert [brief["cause"] for brief in await assistant.desk.handoffs(OPERATOR)] == ["turn_timeout"]
        card = await card_for(assistant, "refund A-3")
        caller = asyncio.create_task(assistant.confirm(card.id, user="wei"))
        await until(lambda: len(shop.hits("/refunds")) == 2)
        caller.cancel()
    async with company.open() as assistant:
        assert (await assistant.confirm(card.id, user="wei")).writes[0].state == "done"
    assert len(shop.effects) == 2


async def test_a_slow_write_keeps_its_lease(company, shop):
    company.limits["lease_seconds"] = 1.5
    shop.fail("/refunds", Fault(acts=True, before=3))
    async with company.open() as one, company.open() as other:
        card = await card_for(one)
        slow = asyncio.create_task(one.confirm(card.id, user="wei"))
        await until(lambda: shop.hits("/refunds"))
        await asyncio.sleep(2)
        assert (await other.confirm(card.id, user="wei")).writes[0].state in {"sending", "done"}
        assert (await slow).writes[0].state == "done"


async def test_the_model_gets_no_word_on_a_write_that_is_not_done(small_company, shop, model):
    small_company.tools["refund"]["confirm"] = False
    shop.fail("/refunds", Fault(500))
    model.will(calls(("refund", {"order_id": "A-1"}), why="Refunded!"))
    async with small_company.with_model().open() as assistant:
        reply = await assistant.ask("my money back", user="wei")
    assert reply.text.startswith("Outcome unknown")
