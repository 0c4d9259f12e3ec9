import asyncio
import random

import pytest

from tests.company import card_for, confirmed
from tests.fakes.shop import Fault
from tongshi.jobs import Sweep
from tongshi.people import OPERATOR


async def talk(assistant, *texts):
    return [await assistant.ask(text, user="wei", conversation="c") for text in texts]


async def test_a_missing_slot_is_asked_for_and_the_flow_keeps_its_definition(company):
    async with company.open() as assistant:
        [question] = await talk(assistant, "status")
    assert (question.status, question.route, question.text) == ("needs_input", "flow", "Which order?")
    company.flows["status"]["reply"] = "edited"
    async with company.open() as assistant:
        unclear, answer, new = await talk(assistant, "hmm", "it is ａ-1", "status A-1")
    assert unclear.text.endswith("Which order?")
    assert (answer.text, answer.usage.model_calls, new.text) == ("A-1: paid", 0, "edited")


async def test_a_side_question_a_cancellation_and_another_flow(small_company):
    small_company.files["knowledge/a.md"] = "Parking is free for staff."
    async with small_company.open() as assistant:
        _, aside, answer = await talk(assistant, "status", "is parking free?", "A-1")
        assert (aside.route, answer.text) == ("knowledge", "A-1: paid")
        assert (await talk(assistant, "status", "算了", "A-1"))[2].status == "no_answer"
        assert (await talk(assistant, "status", "refund A-1"))[1].status == "needs_confirmation"


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        ({"type": "number"}, "1月4日起请 1,200.5 元", "1200.5"),
        ({"type": "number"}, "下周一开始三天", "3"),
        ({"type": "number"}, "3 or 4", "?"),
        ({"type": "number"}, "1.5万元", "?"),
        ({"pattern": r"到(\w\w)"}, "到上海去", "上海"),
        ({"choices": {"sh10": ["10号线"], "sh1": ["0号线"]}}, "坐10号线", "sh10"),
        ({"default": "{{ user.name }}"}, "", "张伟"),
        ({"pattern": r"A-\d+", "default": "A-0"}, "不是A-3，是A-4", "?"),
        ({"pattern": r"A-\d+"}, "BA-3", "?"),
        ({"pattern": r"A-\d+"}, "A-3, yes A-3", "A-3"),
        ({"pattern": r"\d+"}, "A-3 退 50", "50"),
        ({"choices": {"耳机": [], "键盘": []}, "required": False}, "耳机没问题，退键盘", "?"),
        ({"type": "period", "required": False}, "2月30日的", "?"),
    ],
)
async def test_slots(small_company, slot, text, value):
    small_company.flows["x"] = {
        "name": "x",
        "patterns": ["^x"],
        "slots": {"s": slot | {"ask": "?"}},
        "reply": "{{ s }}",
    }
    async with small_company.open() as assistant:
        assert (await assistant.ask(f"x {text}", user="wei")).text == value


@pytest.mark.parametrize("answer", ["2", "第二个", "the second one", "shipped"])
async def test_choosing_among_several(small_company, answer):
    small_company.read("orders", "/orders", select="data.items", allow="result.buyer == user.id")
    flow = small_company.flow("pick", "orders", "{{ result.id }}")
    flow["steps"][0]["choose"] = {"label": "{{ item.id }} {{ item.status }}"}
    async with small_company.open() as assistant:
        question, picked = await talk(assistant, "pick A-0", answer)
    assert question.text.endswith("1. A-1 paid\n2. A-3 shipped")
    assert picked.text == "A-3"


async def test_each_write_of_a_loop_has_its_own_card(company, shop):
    step = {"id": "all", "for_each": "['A-1', 'A-3']", "tool": "refund", "args": {"order_id": "{{ item }}"}}
    company.flow("refund", "refund", "{{ all | map(attribute='ticket') | join(' ') }}", steps=[step])
    async with company.open() as assistant:
        second = await confirmed(assistant)
        assert (second.status, len(shop.effects)) == ("needs_confirmation", 1)
        assert (await assistant.confirm(second.confirmations[0].id, user="wei")).text.startswith("R-1 R-2")


async def test_a_flow_that_stops_half_way_says_what_was_done_and_hands_off(company, shop):
    company.write("notify", "/notices", confirm=False)
    company.flows["refund"]["steps"].append({"tool": "notify", "args": {"order_id": "{{ order_id }}"}})
    shop.fail("/notices", Fault(400))
    async with company.open() as assistant:
        reply = await confirmed(assistant)
        [brief] = await assistant.desk.handoffs(OPERATOR)
    assert (reply.status, brief["cause"]) == ("handed_off", "flow_stopped_half_way")
    assert reply.text.startswith("Done: refund.\nFailed, with no effect: notify.")


async def test_steps_left_after_an_unknown_write_or_an_expired_card_are_handed_off(company, shop):
    company.limits["confirmation_seconds"] = 2
    company.tools["refund"]["confirm"] = False
    company.write("notify", "/notices")
    company.flows["refund"]["steps"].append({"tool": "notify", "args": {"order_id": "{{ order_id }}"}})
    shop.fail("/refunds", Fault(500))
    async with company.open() as assistant:
        unknown, *_ = await talk(assistant, "refund A-1", "refund A-1", "refund A-3")
        await assistant.desk.settle_write(unknown.writes[0].id, OPERATOR, done=True)
        await asyncio.sleep(2.1)
        await Sweep(assistant).once()
        assert [brief["cause"] for brief in await assistant.desk.handoffs(OPERATOR)] == ["flow_stopped_half_way"] * 2
        assert "expired" in (await assistant.history("c", user="wei"))[-1]["text"]


async def test_a_missing_field_is_an_error_and_not_a_blank(small_company):
    small_company.flows["status"]["reply"] = "It is {{ result.colour }}"
    async with small_company.open() as assistant:
        reply = await assistant.ask("status A-1", user="wei")
    assert (reply.status, "colour" in reply.error.message) == ("failed", True)


@pytest.mark.parametrize("seed", range(3))
async def test_in_any_conversation_a_write_follows_only_a_yes_to_an_open_card(small_company, shop, seed):
    chance = random.Random(seed)
    texts = [
        "refund",
        "refund A-1",
        "refund A-3",
        "status",
        "A-1",
        "A-2",
        "确认",
        "yes",
        "no",
        "取消",
        "好的",
        "yes 2",
        "?",
    ]
    async with small_company.open() as assistant:
        open_cards = [await card_for(assistant)]
        for _ in range(150):
            text, before = chance.choice(texts), len(shop.effects)
            [reply] = await talk(assistant, text)
            assert reply.text
            assert reply.status != "failed"
            if written := [effect.body["order"] for effect in shop.effects[before:]]:
                assert text == "yes 2" or (text in {"确认", "yes"} and len(open_cards) == 1)
                assert written == [card.arguments["order_id"] for card in open_cards if card not in reply.confirmations]
            open_cards = reply.confirmations
    assert shop.effects


@pytest.mark.parametrize(
    "texts", [["how long is the warranty for A-1?"], ["don't refund A-1"], ["parking?", "cancel", "A-1"]]
)
async def test_a_question_a_refusal_or_a_late_cancel_is_no_answer(small_company, shop, texts):
    small_company.files["knowledge/a.md"] = "Parking is free."
    small_company.tools["refund"]["confirm"] = False
    async with small_company.open() as assistant:
        await talk(assistant, "refund", *texts)
    assert shop.effects == []


async def test_a_request_made_anew_replaces_the_values_it_gives(small_company):
    slots = {"order": {"pattern": r"A-\d"}, "day": {"pattern": r"D\d"}}
    small_company.flows["x"] = {"name": "x", "patterns": ["^x"], "slots": slots, "reply": "{{ order }} {{ day }}"}
    async with small_company.open() as assistant:
        assert (await talk(assistant, "x A-1", "x A-2 D3"))[1].text == "A-2 D3"
        assert (await talk(assistant, "x A-1", "x D4"))[1].text == "A-1 D4"


async def test_cancelling_a_flow_that_has_written_hands_it_off(small_company):
    small_company.tools["refund"]["confirm"] = False
    small_company.read("orders", "/orders", select="data.items")
    choice = {"tool": "orders", "args": {"order_id": ""}, "choose": {"label": "{{ item.id }}"}}
    small_company.flows["refund"]["steps"].append(choice)
    async with small_company.open() as assistant:
        await talk(assistant, "refund A-1", "1", "refund A-3", "cancel")
        assert len(await assistant.desk.handoffs(OPERATOR)) == 1
