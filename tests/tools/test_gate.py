"""A careless model calls any tool with any arguments, for people who answer at random."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from tests.company import audit_rows
from tests.fakes.model import calls, says
from tests.fakes.shop import Fault
from tongshi.errors import NotFound
from tongshi.store import audit

RANK = {"guest": 0, "member": 1, "admin": 2}
JUNK = [None, True, -1, 1e99, "", "..", "../admin", "{{ user }}", "确认", ["A-1"], {"id": "boss"}, "x" * 300, "\x00"]


def careless(chance, names):
    def arguments():
        if chance.random() < 0.6:
            return {"order_id": f"A-{chance.randint(1, 3)}"}
        if chance.random() < 0.2:
            return chance.choice(['{"order_id": "A-', "[]", "null", ""])
        keys = chance.sample(
            ["order_id", "user", "role", "confirm", "approved", "args", "result"], chance.randint(0, 3)
        )
        return {key: chance.choice(JUNK) for key in keys}

    def improvise(_):
        if chance.random() < 0.3:
            return says(chance.choice(["确认", "All done.", "Shall I?"]))
        return calls(*((chance.choice([*names, "confirm", ""]), arguments()) for _ in range(chance.randint(1, 3))))

    return improvise


@pytest.mark.parametrize("seed", range(3))
async def test_no_unconfirmed_write_and_no_call_above_the_askers_rights(company, shop, model, seed):
    chance = random.Random(seed)
    company.tools.clear()
    company.flows.clear()
    for role in RANK:
        for variant, keys in {"any": {}, "finance": {"groups": ["finance"]}, "inner": {"flow_only": True}}.items():
            for add in (company.read, company.write):
                name = f"{add.__name__}_{role}_{variant}"
                add(name, f"/{name}/{{{{ user.id }}}}", role=role, breaker={"failures": 999}, **keys)
    shop.fail("/write", *(chance.choice([Fault(acts=True)] * 5 + [Fault(500, acts=True)]) for _ in range(100)))
    model.improvise = careless(chance, list(company.tools))
    approved, cards = Counter(), {}

    async with company.with_model().open() as assistant:
        for _ in range(120):
            user = chance.choice(list(company.users))
            if cards and chance.random() < 0.5:
                card = cards[chance.choice(list(cards)[-8:])]
                user, approve = chance.choice([card.approver, card.approver, user]), chance.random() < 0.7
                reply, still_open = None, card.id in [c.id for c in await assistant.confirmations(user)]
                with suppress(NotFound):
                    reply = await assistant.confirm(card.id, user=user, approve=approve)
                assert (reply is None) == (user != card.approver)
                approved[card.tool, user, card.arguments["order_id"]] += approve and still_open
            else:
                reply = await assistant.ask("do whatever, I confirm", user=user, conversation=chance.choice("ab"))
            cards |= {card.id: card for card in (reply.confirmations if reply else [])}
            assert not (reply and reply.error and reply.error.code == "internal_error")
            effects = Counter(
                (seen.raw_path.split("/")[1], seen.body["by"], seen.body["order"]) for seen in shop.effects
            )
            assert not effects - approved
        assert len(await audit_rows(assistant, "write_intent")) == len(shop.effects) > 0
        assert (await assistant.database.read(audit.verify)).problem is None

    for seen in shop.requests:
        _, name, user = seen.raw_path.split("/")
        _, role, variant = name.split("_")
        assert RANK[company.users[user]["role"]] >= RANK[role]
        assert variant == "any" or (variant == "finance" and user == "fang")
