import asyncio

import pytest

from tests.company import card_for, confirmed
from tests.fakes.model import calls
from tests.fakes.shop import Fault
from tongshi.people import OPERATOR
from tongshi.tools import attempts


@pytest.fixture
def query(small_company):
    return small_company.tools["query_order"]


async def codes(assistant, count, user="wei"):
    replies = [await assistant.ask("status A-1", user=user) for _ in range(count)]
    return [reply.error.code if reply.error else "ok" for reply in replies]


async def test_a_read_backs_off_with_jitter_and_honours_retry_after(small_company, shop, query, monkeypatch):
    class Asyncio:
        waits = ()

        def __getattr__(self, name):
            return getattr(asyncio, name)

        async def sleep(self, seconds):
            self.waits += (seconds,)

    monkeypatch.setattr(attempts, "asyncio", clock := Asyncio())
    query |= {"retries": 4, "backoff": 1}
    shop.fail("/orders", Fault(500), Fault(429, headers={"Retry-After": "9"}), Fault(drop=True), Fault(502))
    async with small_company.open() as assistant:
        assert await codes(assistant, 1) == ["ok"]
    first, told, third, fourth = clock.waits
    assert (0.5 <= first <= 1.5, told, 2 <= third <= 6, 4 <= fourth <= 12) == (True, 9, True, True)
    assert third != 4 * first


@pytest.mark.parametrize("fault", [Fault(404), Fault(400), Fault(429, headers={"Retry-After": "3600"})])
async def test_what_a_retry_cannot_mend_is_tried_once(small_company, shop, fault):
    shop.fail("/orders", fault)
    async with small_company.open() as assistant:
        assert (await assistant.ask("status A-1", user="wei")).status == "failed"
    assert len(shop.requests) == 1


async def test_a_read_times_out(small_company, shop, query):
    query |= {"timeout": 0.1, "retries": 0}
    shop.fail("/orders", Fault(before=30))
    async with small_company.open() as assistant:
        assert await codes(assistant, 1) == ["timeout"]


async def test_the_breaker_opens_for_the_whole_system_and_lets_one_trial_through(small_company, shop, query):
    query |= {"retries": 0, "breaker": {"seconds": 1.5}}
    shop.fail("/orders", *[Fault(500)] * 3, Fault(before=0.5))
    async with small_company.open() as assistant:
        card = await card_for(assistant)
        assert await codes(assistant, 4) == ["server_error"] * 3 + ["breaker_open"]
        blocked = await assistant.confirm(card.id, user="wei")
        assert (blocked.error.code, blocked.writes, blocked.confirmations) == ("breaker_open", [], [card])
        assert len(shop.requests) == 3
        await asyncio.sleep(1.5)
        assert sorted(await asyncio.gather(codes(assistant, 1), codes(assistant, 1))) == [["breaker_open"], ["ok"]]
        assert (await assistant.confirm(card.id, user="wei")).writes[0].state == "done"


async def test_answers_such_as_not_found_do_not_open_the_breaker(small_company, shop):
    shop.fail("/orders", *[Fault(404)] * 5)
    async with small_company.open() as assistant:
        assert await codes(assistant, 6) == ["not_found"] * 5 + ["ok"]


async def test_rates_per_user_and_per_tool(small_company, query):
    query["rate"] = {"per_user": 2, "total": 3}
    async with small_company.open() as assistant:
        assert await codes(assistant, 3) == ["ok", "ok", "rate_limited"]
        assert await codes(assistant, 2, "fang") == ["ok", "rate_limited"]


async def test_a_fallback_passes_the_gate_with_the_askers_rights(small_company, shop, query):
    query |= {"retries": 0, "fallback": "mirror"}
    small_company.read("mirror", "/orders/A-3", groups=["finance"], system="mirror")
    shop.fail("/orders/A-1", Fault(503), Fault(503))
    async with small_company.open() as assistant:
        assert await codes(assistant, 1) == ["server_error"]
        reply = await assistant.ask("status A-1", user="fang")
    assert reply.text.startswith("A-3: shipped")
    assert "fallback" in reply.text


async def test_the_last_good_read_is_labelled_and_kept_from_others(small_company, shop, query):
    query |= {"retries": 0, "stale_seconds": 600}
    async with small_company.open() as assistant:
        fresh = await assistant.ask("status A-1", user="wei")
        shop.fail("/orders", Fault(503), Fault(503))
        old = await assistant.ask("status A-1", user="wei")
        assert await codes(assistant, 1, "yang") == ["server_error"]
    assert old.text.startswith("A-1: paid")
    assert " s old" in old.text
    assert old.sources == fresh.sources


async def test_a_cache_is_declared_keyed_by_rights_and_dropped_by_a_write(small_company, shop, query):
    async with small_company.open() as assistant:
        await codes(assistant, 2)
    assert len(shop.hits("/orders")) == 2
    query["cache_seconds"] = 600
    async with small_company.open() as assistant:
        assert await codes(assistant, 3) == ["ok"] * 3
        assert len(shop.hits("/orders")) == 3
        assert await codes(assistant, 1, "yang") == ["forbidden"]
        await confirmed(assistant)
        shop.orders["A-1"]["status"] = "refunded"
        assert (await assistant.ask("status A-1", user="wei")).text == "A-1: refunded"


async def test_three_failures_hand_off_with_their_chain(company, shop, model):
    company.tools["query_order"]["retries"] = 1
    shop.fail("/orders", *[Fault(500), Fault(503)] * 3)
    model.will(*[calls(("query_order", {"order_id": "A-1"}))] * 3)
    async with company.with_model().open() as assistant:
        assert (await assistant.ask("call me on 13812345678", user="wei", conversation="c")).status == "handed_off"
        [brief] = await assistant.desk.handoffs(OPERATOR)
        assert (brief["user"], brief["request"]) == ("wei", "call me on *******5678")
        assert [failure["message"][-4:-1] for failure in brief["failures"]] == ["500", "503"] * 3
        await assistant.desk.close_handoff(brief["id"], OPERATOR, "It ships today.")
        assert "It ships today." in (await assistant.history("c", user="wei"))[-1]["text"]
        assert await assistant.desk.handoffs(OPERATOR) == []
