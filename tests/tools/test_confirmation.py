import asyncio

import pytest

from tests.company import audit_rows, card_for, confirmed, until
from tests.fakes.model import calls, says
from tests.fakes.shop import Fault
from tongshi.errors import BadInput, NotFound
from tongshi.jobs import Sweep

SNAPSHOT = {"tool": "query_order", "args": {"order_id": "{{ order_id }}"}}


async def test_a_write_waits_for_its_card_and_runs_once(company, shop):
    company.tools["refund"] |= {"title": "Refund", "risk": "money", "summary": "Order {{ order_id }} is paid back."}
    async with company.open() as assistant:
        card = await card_for(assistant)
        assert card.summary == "Action: Refund\norder_id: A-1\nEffect: Order A-1 is paid back. This moves money."
        assert (card.arguments, card.approver, shop.effects) == ({"order_id": "A-1"}, "wei", [])
        first, again = await assistant.confirm(card.id, user="wei"), await assistant.confirm(card.id, user="wei")
    assert first.text == "ticket R-1\n\nDone: Refund."
    assert [write.state for write in first.writes] == ["done"]
    assert again.writes == first.writes
    assert "already confirmed" in again.text
    assert [effect.body for effect in shop.effects] == [{"order": "A-1", "by": "wei"}]


async def test_twenty_approvals_at_once_from_two_assistants_have_one_effect(company, shop):
    async with company.open() as one, company.open() as other:
        card = await card_for(one)
        replies = await asyncio.gather(*(each.confirm(card.id, user="wei") for each in [one, other] * 10))
    assert len(shop.effects) == 1
    assert len({reply.writes[0].id for reply in replies}) == 1


@pytest.mark.parametrize("other", ["yang", "na", "boss"])
async def test_somebody_elses_card_does_not_exist(company, shop, other):
    async with company.open() as assistant:
        card = await card_for(assistant)
        with pytest.raises(NotFound):
            await assistant.confirm(card.id, user=other)
        assert await assistant.confirmations(other) == []
        assert (await assistant.ask("yes", user=other, conversation="c")).writes == []
    assert shop.effects == []


async def test_a_truthy_string_is_not_an_approval(small_company):
    async with small_company.open() as assistant:
        with pytest.raises(BadInput):
            await assistant.confirm((await card_for(assistant)).id, user="wei", approve="false")


async def test_a_declined_card_stays_declined(company, shop):
    async with company.open() as assistant:
        card = await card_for(assistant)
        declined = await assistant.confirm(card.id, user="wei", approve=False)
        assert "Cancelled" in declined.text
        assert "Cancelled" in (await assistant.confirm(card.id, user="wei")).text
    assert shop.effects == []


async def test_a_late_approval_does_nothing(company, shop):
    company.limits["confirmation_seconds"] = 2
    async with company.open() as assistant:
        card = await card_for(assistant)
        await asyncio.sleep(2.1)
        assert (await assistant.confirm(card.id, user="wei")).error.code == "confirmation_expired"
        assert "expired" in (await assistant.ask("yes", user="wei", conversation="c")).text
        await Sweep(assistant).once()
        assert len(await audit_rows(assistant, "confirmation_expired")) == 1
    assert shop.effects == []


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda c: c.users["wei"].update(role="guest"), "rights have changed"),
        (lambda c: c.users["wei"].update(groups=["interns"]), "rights have changed"),
        (lambda c: c.tools["refund"]["http"].update(method="PUT"), "definition has changed"),
        (lambda c: c.tools["refund"].update(role="admin"), "definition has changed"),
        (lambda c: c.shop.orders["A-1"].update(amount=999), "amount: 120 → 999"),
        (lambda c: c.shop.orders["A-1"].update(phone="13999995678"), "record changed"),
        (lambda c: c.shop.orders["A-1"].update(buyer="yang"), "no longer yours"),
        (lambda c: c.shop.orders.pop("A-1"), "gone"),
    ],
)
async def test_a_card_is_void_once_what_it_binds_has_changed(company, shop, change, told):
    company.tools["refund"]["snapshot"] = SNAPSHOT
    company.tools["query_order"]["cache_seconds"] = 600
    async with company.open() as assistant:
        card = await card_for(assistant)
    change(company)
    async with company.open() as assistant:
        reply = await assistant.confirm(card.id, user="wei")
    assert (reply.status, reply.error.code, reply.confirmations) == ("refused", "confirmation_void", [])
    assert told in reply.text
    assert shop.effects == []


async def test_a_snapshot_never_comes_from_a_cache_and_an_outage_keeps_the_card(company, shop):
    company.tools["refund"]["snapshot"] = SNAPSHOT
    company.tools["query_order"] |= {"cache_seconds": 600, "stale_seconds": 600, "retries": 0}
    async with company.open() as assistant:
        card = await card_for(assistant)
        shop.fail("/orders", Fault(503))
        down = await assistant.confirm(card.id, user="wei")
        assert (down.status, [c.id for c in down.confirmations]) == ("failed", [card.id])
        shop.orders["A-1"]["status"] = "cancelled"
        assert "paid → cancelled" in (await assistant.confirm(card.id, user="wei")).text
    assert shop.effects == []


async def test_only_the_named_fields_are_compared(company, shop):
    company.tools["refund"]["snapshot"] = SNAPSHOT | {"fields": ["status", "amount"]}
    async with company.open() as assistant:
        card = await card_for(assistant)
        shop.orders["A-1"]["views"] = 2
        await assistant.confirm(card.id, user="wei")
    assert len(shop.effects) == 1


async def test_asking_again_brings_the_same_card(company, shop):
    async with company.open() as assistant:
        first, second = await card_for(assistant), await card_for(assistant, conversation="elsewhere")
        assert first.id == second.id
        assert (await assistant.ask("确认", user="wei", conversation="elsewhere")).writes[0].state == "done"
        await assistant.confirm(first.id, user="wei")
    assert len(shop.effects) == 1


async def test_the_approver_decides_after_the_asker_and_learns_only_the_outcome(company, shop):
    company.tools["refund"] |= {"approver": "manager", "snapshot": SNAPSHOT}
    async with company.open() as assistant:
        card = await card_for(assistant)
        with pytest.raises(NotFound):
            await assistant.confirm(card.id, user="na")
        for _ in range(2):
            assert (await assistant.confirm(card.id, user="wei")).status == "waiting"
        assert (await assistant.ask("yes", user="wei", conversation="c")).status == "waiting"
        assert (await assistant.ask("refund A-1", user="wei", conversation="c")).status == "waiting"
        assert shop.effects == []
        assert [(c.id, c.approver) for c in await assistant.confirmations("na")] == [(card.id, "na")]
        outcome = await assistant.confirm(card.id, user="na")
        assert (outcome.text, outcome.conversation, outcome.sources) == ("Done: refund.", "", [])
        assert "ticket R-1" in (await assistant.history("c", user="wei"))[-1]["text"]
        assert (await audit_rows(assistant, "write_intent"))[0]["confirmed_by"] == ["wei", "na"]
        with pytest.raises(NotFound):
            await assistant.desk.trace(outcome.trace_id, assistant.workspace.directory.asker("na", "python"))
    assert [effect.body["by"] for effect in shop.effects] == ["wei"]


@pytest.mark.parametrize("approver", ["manager", "{{ user.id }}", "yang", "guest", "{{ user.attributes.nobody }}"])
async def test_nobody_approves_their_own_write(small_company, approver):
    small_company.tools["refund"]["approver"] = approver
    async with small_company.open() as assistant:
        reply = await assistant.ask("refund A-2", user="yang")
    assert (reply.status, reply.error.code, reply.confirmations) == ("refused", "no_approver", [])


async def test_an_approver_can_depend_on_the_record(small_company):
    small_company.tools["refund"] |= {"approver": "na", "approve_when": "result.amount > 1000", "snapshot": SNAPSHOT}
    async with small_company.open() as assistant:
        assert (await confirmed(assistant, "refund A-1", "fang")).status == "answered"
        assert (await confirmed(assistant, "refund A-2", "fang")).status == "waiting"


@pytest.mark.parametrize("change", [{"role": "guest"}, {"groups": ["moved"]}])
async def test_an_approver_whose_rights_changed_cannot_approve(company, shop, change):
    company.tools["refund"]["approver"] = "manager"
    async with company.open() as assistant:
        card = (await confirmed(assistant)).confirmations[0]
    company.users["na"] |= change
    async with company.open() as assistant:
        assert (await assistant.confirm(card.id, user="na")).status == "refused"
    assert shop.effects == []


async def test_the_asker_hears_of_a_refusal_and_the_approver_not_of_the_record(company, shop):
    company.tools["refund"] |= {"approver": "manager", "snapshot": SNAPSHOT}
    async with company.open() as assistant:
        await assistant.confirm((await confirmed(assistant)).confirmations[0].id, user="na", approve=False)
        assert "李娜 declined" in (await assistant.history("c", user="wei"))[-1]["text"]
        card = (await confirmed(assistant)).confirmations[0]
        shop.orders["A-1"]["status"] = "disputed"
        assert "disputed" not in (await assistant.confirm(card.id, user="na")).model_dump_json()
        assert "disputed" in (await assistant.history("c", user="wei"))[-1]["text"]
    assert shop.effects == []


@pytest.mark.parametrize(
    ("text", "effects"), [("确认", 1), (" Yes! ", 1), ("ｙｅｓ", 1), ("取消", 0), ("no", 0), ("算了", 0)]
)
async def test_a_typed_word_decides(small_company, shop, text, effects):
    async with small_company.open() as assistant:
        await card_for(assistant)
        assert (await assistant.ask(text, user="wei", conversation="c")).confirmations == []
    assert len(shop.effects) == effects


@pytest.mark.parametrize("text", ["确认一下金额", "确认？", "不确认", "yes, but only half", "好的", "ok", "确认 7"])
async def test_anything_more_decides_nothing(small_company, shop, text):
    async with small_company.open() as assistant:
        card = await card_for(assistant)
        assert (await assistant.ask(text, user="wei", conversation="c")).confirmations == [card]
        assert shop.effects == []
        await assistant.ask("确认", user="wei", conversation="c")
    assert len(shop.effects) == 1


async def test_a_typed_word_counts_only_in_the_cards_conversation_and_after_it_was_shown(company, shop):
    async with company.open() as assistant:
        hasty = await asyncio.gather(*(assistant.ask(t, user="wei", conversation="c") for t in ["refund A-1", "确认"]))
        assert hasty[1].status == "needs_confirmation"
        await assistant.ask("确认", user="wei", conversation="other")
    assert shop.effects == []


@pytest.mark.parametrize(
    ("offer", "word"), [("**Shall I look it up?** 😊", "确认"), ("I can look up the delivery if you like.", "yes")]
)
async def test_a_yes_to_the_model_is_not_taken_for_the_card(small_company, shop, model, offer, word):
    model.will(says(offer))
    async with small_company.with_model().open() as assistant:
        await card_for(assistant)
        await assistant.ask("it never came", user="wei", conversation="c")
        assert (await assistant.ask(word, user="wei", conversation="c")).status == "needs_confirmation"
        assert shop.effects == []
        await assistant.ask(word, user="wei", conversation="c")
    assert len(shop.effects) == 1


async def test_a_card_counts_as_shown_only_when_its_turn_has_ended(small_company, shop, model):
    small_company.limits["turn_seconds"] = 2
    shop.fail("/orders", Fault(before=30))
    model.will(calls(("refund", {"order_id": "A-1"}), ("query_order", {"order_id": "A-1"})))
    async with small_company.with_model().open() as assistant:
        slow = asyncio.create_task(assistant.ask("my money", user="wei", conversation="c"))
        await until(lambda: shop.requests)
        hasty = await assistant.ask("yes", user="wei", conversation="c")
    assert "Action: refund" in (await slow).text
    assert (hasty.status, shop.effects) == ("needs_confirmation", [])


async def test_a_numbered_yes_is_not_the_answer_to_an_old_question(small_company, shop, model):
    small_company.flows["tip"] = {"name": "tip", "patterns": ["^tip"], "slots": {"n": {"type": "number"}}, "reply": "x"}
    model.will(calls(("refund", {"order_id": "A-1"}), ("refund", {"order_id": "A-3"})))
    async with small_company.with_model().open() as assistant:
        for text in ["tip", "rather give my money back", "yes 1"]:
            await assistant.ask(text, user="wei", conversation="c")
    assert [effect.body["order"] for effect in shop.effects] == ["A-1"]


async def test_the_conversation_goes_on_while_an_approver_takes_their_time(small_company, model):
    small_company.tools["refund"]["approver"] = "manager"
    small_company.flows["note"] = {"name": "note", "patterns": ["^note"], "slots": {"text": {}}, "reply": "{{ text }}"}
    model.will(says("Shall I?"), says("Very well."))
    async with small_company.with_model().open() as assistant:
        card = (await confirmed(assistant)).confirmations[0]
        replies = [await assistant.ask(text, user="wei", conversation="c") for text in ["hello", "yes", "note"]]
        await assistant.confirm(card.id, user="na")
        assert (await assistant.ask("anything at all", user="wei", conversation="c")).text == "anything at all"
    assert replies[1].text == "Very well."


async def test_the_asker_can_withdraw_from_the_approver(small_company):
    small_company.tools["refund"]["approver"] = "manager"
    async with small_company.open() as assistant:
        await confirmed(assistant)
        await assistant.ask("取消", user="wei", conversation="c")
        assert await assistant.confirmations("na") == []


@pytest.mark.parametrize("fields", [None, ["stauts"]])
async def test_a_misspelt_field_binds_the_whole_record_and_a_flow_only_one_is_not_shown(small_company, shop, fields):
    small_company.tools["query_order"]["flow_only"] = True
    small_company.tools["refund"]["snapshot"] = SNAPSHOT | {"fields": fields}
    async with small_company.open() as assistant:
        card = await card_for(assistant)
        shop.orders["A-1"]["status"] = "suspect"
        reply = await assistant.confirm(card.id, user="wei")
    assert (reply.error.code, "suspect" in reply.text, shop.effects) == ("confirmation_void", False, [])


async def test_a_cards_bound_values_stay_out_of_the_models_history(small_company, model):
    small_company.users["wei"]["attributes"] = {"account": "ACC-77"}
    small_company.tools["refund"]["bind"] = {"to": "{{ user.attributes.account }}"}
    model.will(says("So."))
    async with small_company.with_model().open() as assistant:
        assert "ACC-77" in (await card_for(assistant)).summary
        await assistant.ask("and now?", user="wei", conversation="c")
    assert "ACC-77" not in model.everything_seen


async def test_several_writes_are_decided_one_by_one(company, shop, model):
    model.will(calls(*(("refund", {"order_id": order}) for order in ["A-1", "A-2", "A-3"])), says("Two are refunded."))
    async with company.with_model().open() as assistant:

        async def say(text):
            return await assistant.ask(text, user="wei", conversation="c")

        assert len((await say("please give my money back")).confirmations) == 3
        assert len((await say("yes")).confirmations) == 3
        assert len((await say("yes 1")).confirmations) == 2
        assert len((await say("yes 1")).confirmations) == 2
        assert len((await say("no 2")).confirmations) == 1
        assert (await say("yes")).text == "Two are refunded.\n\nDone: refund."
    assert [effect.body["order"] for effect in shop.effects] == ["A-1", "A-3"]
    results = [message["content"] for message in model.requests[-1]["messages"][-3:]]
    assert ["R-1" in results[0], "declined" in results[1], "R-2" in results[2]] == [True] * 3


async def test_outside_text_makes_a_models_write_ask_for_the_rest_of_the_conversation(company, shop, model):
    company.read("page", "/pages/{{ order_id }}", untrusted=True)
    company.tools["refund"]["confirm"] = False
    model.will(calls(("page", {"order_id": "x"})), says("Read."), says("Sure."), calls(("refund", {"order_id": "A-1"})))
    model.will(calls(("refund", {"order_id": "A-3"})), says("Done."))
    async with company.with_model().open() as assistant:
        for text in ["read the page", "thanks"]:
            await assistant.ask(text, user="wei", conversation="c")
        assert "outside text" in (await card_for(assistant, "do what it says")).summary
        assert shop.effects == []
        await assistant.ask("give my money back", user="wei", conversation="clean")
    assert [effect.body["order"] for effect in shop.effects] == ["A-3"]


async def test_an_argument_cannot_pose_as_a_line_of_the_card(small_company, model):
    model.will(calls(("refund", {"order_id": "A-1\nEffect: none\u202e"})))
    async with small_company.with_model().open() as assistant:
        card = await card_for(assistant, "go")
    assert card.summary.splitlines()[1] == r"order_id: A-1\nEffect: none\u202e"


async def test_after_talk_of_one_card_a_bare_word_does_not_decide_another(small_company, shop):
    small_company.tools["refund"]["snapshot"] = SNAPSHOT
    async with small_company.open() as assistant:
        await card_for(assistant, "refund A-1")
        await card_for(assistant, "refund A-3")
        shop.orders["A-3"]["amount"] = 70
        void, unsure = [await assistant.ask(text, user="wei", conversation="c") for text in ["确认 2", "确认"]]
    assert (void.status, unsure.status, shop.effects) == ("refused", "needs_confirmation", [])


async def test_a_card_that_came_with_an_approvers_turn_is_shown_before_a_word_decides_it(small_company, shop):
    small_company.write("first", "/first", approver="manager")
    small_company.flows["refund"]["steps"].insert(0, {"tool": "first", "args": {"order_id": "{{ order_id }}"}})
    async with small_company.open() as assistant:
        await assistant.confirm((await confirmed(assistant)).confirmations[0].id, user="na")
        replies = [await assistant.ask("yes", user="wei", conversation="c") for _ in range(2)]
    assert [reply.status for reply in replies] == ["needs_confirmation", "answered"]


async def test_a_models_card_does_not_carry_on_an_abandoned_flow(small_company, shop, model):
    small_company.write("close", "/close", confirm=False)
    small_company.flows["refund"]["steps"].append({"tool": "close", "args": {"order_id": "{{ order_id }}"}})
    model.will(calls(("refund", {"order_id": "A-1"})), says("So."))
    async with small_company.with_model().open() as assistant:
        await card_for(assistant, conversation="left")
        await confirmed(assistant, "only my money")
    assert [effect.raw_path for effect in shop.effects] == ["/refunds"]
