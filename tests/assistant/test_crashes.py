"""Real processes, killed for real. Effects are counted at the receiving server."""

import http.client
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.company import eventually
from tests.fakes.model import calls
from tests.fakes.shop import Fault

RUNS = int(os.environ.get("TONGSHI_KILL_RUNS", "8"))
KINDS = {
    "plain": {},
    "keyed": {"idempotency_header": "Idempotency-Key"},
    "auto": {"confirm": False},
    "sure": {"confirm": False, "idempotency_header": "Idempotency-Key"},
}


def in_background(server, path, body):
    def send():
        with suppress(OSError, ValueError, http.client.HTTPException):
            server.call(path, body)

    (thread := threading.Thread(target=send)).start()
    return thread


def kill(server, sender):
    server.process.kill()
    server.process.wait()
    sender.join()


def settled(server, path, body):
    def final():
        reply = server.call(path, body)[1]
        return reply["writes"][0]["state"] != "sending" and reply

    return eventually(final)


@pytest.mark.timeout(240 + 10 * RUNS)
def test_a_kill_at_any_point_of_a_write_never_doubles_it(company, shop):
    chance, tally = random.Random(1), Counter()
    company.limits["lease_seconds"] = 1
    for kind, keys in KINDS.items():
        company.write(kind, f"/{kind}", **keys)
        company.flow(kind, kind)
    with ExitStack() as servers:
        server = servers.enter_context(company.serve())
        for run in range(RUNS):
            kind, order = list(KINDS)[run % len(KINDS)], f"A-{run}"
            path, body = "/v1/messages", {"text": f"{kind} {order}", "id": order}
            server.say("status A-1")  # so that the kill does not always fall in a cold start
            if "confirm" not in KINDS[kind]:
                path, body = (
                    f"/v1/confirmations/{server.say(body['text'])['confirmations'][0]['id']}",
                    {"approve": True},
                )
            shop.fail(f"/{kind}", Fault(acts=True, before=0.01, after=0.01))
            sender = in_background(server, path, body)
            time.sleep(chance.uniform(0, 0.06))
            kill(server, sender)
            arrived = any(seen.body["order"] == order for seen in shop.hits(f"/{kind}"))
            servers.close()
            server = servers.enter_context(company.serve())

            reply = settled(server, path, body)
            state = reply["writes"][0]["state"]
            again = server.say(f"{kind} {order}")
            effects = sum(effect.body["order"] == order for effect in shop.effects)
            assert effects in {"done": {1}, "failed": {0}, "unknown": {0, 1}}[state]
            assert state == "done" or "idempotency_header" not in KINDS[kind]
            assert {"done": "Done", "failed": "Failed", "unknown": "Outcome unknown"}[state] in reply["text"]
            assert again["writes"] == reply["writes"] if state == "unknown" else again["status"] == "needs_confirmation"
            tally[kind, "killed after sending" if arrived else "killed before sending", state, f"{effects} effect"] += 1
        unsettled = server.call("/v1/writes", user="boss")[1]["writes"]
        assert {write["state"] for write in unsettled} <= {"unknown"}
        assert len(server.call("/v1/handoffs", user="boss")[1]["handoffs"]) == len(unsettled)
    assert company.run("audit", "verify").returncode == 0
    assert max(Counter(effect.body["order"] for effect in shop.effects).values()) == 1
    print(*sorted(tally.items()), sep="\n")


def test_the_sweep_finishes_a_killed_flow_without_being_asked(company, shop):
    company.limits["lease_seconds"] = 1
    company.tools["refund"]["idempotency_header"] = "Idempotency-Key"
    company.write("notify", "/notices", confirm=False)
    company.flows["refund"]["steps"].append({"tool": "notify", "args": {"order_id": "{{ result.ticket }}"}})
    shop.fail("/refunds", Fault(acts=True, after=30))
    with company.serve() as server:
        server.say("refund A-1", conversation="c")
        sender = in_background(server, "/v1/messages", {"text": "yes", "conversation": "c"})
        eventually(lambda: shop.effects)
        kill(server, sender)
    with company.serve() as server:
        later = eventually(lambda: server.call("/v1/conversations/c/messages?after=2")[1]["messages"])
    assert later[-1]["text"] == "ticket R-1\n\nDone: refund.\nDone: notify."
    assert [effect.raw_path for effect in shop.effects] == ["/refunds", "/notices"]


def test_a_killed_loop_goes_on_with_the_list_it_had_read(company, shop):
    company.limits["lease_seconds"] = 1
    company.tools["refund"] |= {"confirm": False, "idempotency_header": "Idempotency-Key"}
    company.read("orders", "/orders", select="data.items")
    each = {"for_each": "orders", "tool": "refund", "args": {"order_id": "{{ item.id }}"}}
    company.flows["refund"] |= {
        "reply": "all",
        "steps": [{"id": "orders", "tool": "orders", "args": {"order_id": ""}}, each],
    }
    shop.fail("/refunds", Fault(acts=True, after=30))
    with company.serve() as server:
        sender = in_background(server, "/v1/messages", {"text": "refund A-0", "id": "m1"})
        eventually(lambda: shop.effects)
        kill(server, sender)
    del shop.orders["A-1"]
    with company.serve() as server:
        assert [write["state"] for write in server.say("refund A-0", id="m1")["writes"]] == ["done"] * 3
    assert [effect.body["order"] for effect in shop.effects] == ["A-1", "A-2", "A-3"]


def test_a_model_is_not_asked_again_after_its_write_and_a_revoked_write_is_not_resent(company, shop, model):
    company.limits["lease_seconds"] = 1
    company.tools["refund"] |= {"confirm": False, "idempotency_header": "Idempotency-Key"}
    shop.fail("/refunds", Fault(after=30))
    model.will(calls(("refund", {"order_id": "A-1"})))
    with company.with_model().serve() as server:
        sender = in_background(server, "/v1/messages", {"text": "my money", "id": "m1"})
        eventually(lambda: shop.requests)
        kill(server, sender)
    company.users["wei"]["role"] = "guest"
    with company.serve() as server:
        reply = server.say("my money", id="m1")
    assert (reply["error"]["code"], reply["writes"][0]["state"]) == ("interrupted", "unknown")
    assert len(shop.requests) == 1


def test_one_confirmation_sent_twenty_times_to_two_processes_has_one_effect(company, shop):
    with company.serve() as one, company.serve() as other, ThreadPoolExecutor(20) as pool:
        for round_ in range(5):
            card = one.say(f"refund A-{round_}")["confirmations"][0]
            replies = list(pool.map(lambda server, card=card: server.decide(card), [one, other] * 10))
            assert len({reply["writes"][0]["id"] for reply in replies}) == 1
            assert len(shop.hits("/refunds")) == round_ + 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_the_server_lets_a_sent_write_finish(small_company, shop, stop):
    shop.fail("/refunds", Fault(acts=True, after=1))
    with small_company.serve() as server:
        card = server.say("refund A-1")["confirmations"][0]
        sender = in_background(server, f"/v1/confirmations/{card['id']}", {"approve": True})
        eventually(lambda: shop.effects)
        server.process.send_signal(stop)
        assert server.process.wait() == 0
        sender.join()
    assert "Done: refund" in small_company.run("confirm", card["id"], "--user", "wei").stdout
