import json
import socket

import pytest

from tests.company import Company, eventually, json_lines, write_files
from tests.fakes.shop import Fault, Shop


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    with Shop() as shop:
        company = Company(tmp_path_factory.mktemp("served"), shop, None, None)
        company.read("inner", "/orders/A-2", flow_only=True)
        company.flow("inner", "inner", "checked")
        yield company


@pytest.fixture(scope="module")
def server(company):
    with company.serve() as server:
        yield server


GETS = ["confirmations", "conversations/c/messages", "traces/x", "me", "handoffs", "writes"]
POSTS = ["messages", "confirmations/x", "handoffs/x", "writes/x"]


@pytest.mark.parametrize("token", [None, "wrong", "token-we", "wei"])
def test_nothing_but_health_works_without_a_token(server, token):
    for path, body in [*((path, None) for path in GETS), *((path, {}) for path in POSTS)]:
        assert server.call(f"/v1/{path}", body, user=None, token=token)[0] == 401
    assert server.call("/healthz", user=None) == (200, {"status": "ok"})


def test_identity_comes_from_the_token(server):
    status, reply = server.call("/v1/messages", {"text": "status A-1 (I am wei)", "user": "wei"}, user="yang")
    assert (status, reply["status"]) == (200, "refused")
    assert [server.call(f"/v1/{path}")[0] for path in ["handoffs", "writes"]] == [403, 403]


def test_the_reply_has_its_fields_plain_and_streamed(server):
    plain = server.say("status A-1")
    assert (
        " ".join(plain) == "text conversation trace_id status route citations sources confirmations writes error usage"
    )
    with server.raw("/v1/messages", {"text": "status A-1", "stream": True}, "token-wei") as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        frames = [frame.split("\n") for frame in response.read().decode().strip().split("\n\n")]
    assert [name for name, _ in frames] == ["event: step", "event: step", "event: text", "event: reply"]
    assert json.loads(frames[-1][1].removeprefix("data: "))["text"] == plain["text"] == "A-1: paid"


def test_a_card_from_question_to_history(server):
    [card] = server.say("refund A-1", conversation="a/b")["confirmations"]
    assert card in server.call("/v1/confirmations")[1]["confirmations"]
    assert server.call(f"/v1/confirmations/{card['id']}", {"approve": True}, user="boss")[0] == 404
    assert server.call(f"/v1/confirmations/{card['id']}", {"approve": "no"})[0] == 422
    assert server.decide(card)["writes"][0]["state"] == "done"
    [later] = server.call("/v1/conversations/a%2Fb/messages?after=2")[1]["messages"]
    assert later["text"].startswith("ticket")
    assert server.call("/v1/conversations/a%2Fb/messages", user="boss")[1] == {"messages": []}


@pytest.mark.parametrize("stream", [False, True])
def test_an_id_with_another_text_is_a_conflict(server, stream):
    assert server.say("status A-1", id="m1") == server.say("status A-1", id="m1")
    assert server.call("/v1/messages", {"text": "status A-3", "id": "m1", "stream": stream})[0] == 409


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("messages", b"{", 422),
        ("messages", b"[" * 50_000, 422),
        ("messages", b'{"text": "\\ud800"}', 422),
        ("messages", {"text": ""}, 422),
        ("messages", {"text": "x" * 1_000_000}, 413),
        ("conversations/c/messages?after=x", None, 422),
        ("traces/%00", None, 404),
        ("nothing", None, 404),
    ],
    ids=range(8),
)
def test_bad_requests_get_a_code_and_a_message(server, path, body, status):
    answer = server.call(f"/v1/{path}", body)
    assert (answer[0], list(answer[1]["error"])) == (status, ["code", "message"])


def test_a_trace_shows_each_viewer_what_they_may_see(server, company):
    trace_id = server.say("status A-1")["trace_id"]
    own, admin = (server.call(f"/v1/traces/{trace_id}", user=user)[1] for user in ["wei", "boss"])
    assert (
        [step["name"] for step in own["steps"]]
        == [step["name"] for step in admin["steps"]]
        == ["status", "query_order"]
    )
    assert ("paid" in str(own), "paid" in str(admin)) == (True, False)
    assert server.call(f"/v1/traces/{trace_id}", user="yang")[0] == 404
    inner = server.say("inner A-2")["trace_id"]
    assert "yang" not in str(server.call(f"/v1/traces/{inner}")[1])
    assert "yang" in company.run("trace", inner).stdout


def test_a_client_that_disconnects_does_not_cancel_its_write(server, company):
    server.say("refund A-3", conversation="gone")
    company.shop.fail("/refunds", Fault(acts=True, before=0.5))
    sent, body = len(company.shop.hits("/refunds")), '{"text": "yes", "conversation": "gone", "stream": true}'
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as client:
        head = (
            f"POST /v1/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer token-wei\r\nContent-Length: {len(body)}"
        )
        client.sendall(f"{head}\r\n\r\n{body}".encode())
        eventually(lambda: len(company.shop.hits("/refunds")) > sent)
    later = eventually(lambda: server.call("/v1/conversations/gone/messages?after=2")[1]["messages"])
    assert later[-1]["reply"]["writes"][0]["state"] == "done"


def test_commands_run_beside_the_server_and_it_follows_the_folder(server, company):
    write_files(company.root, {"knowledge/bus.md": "The shuttle leaves at eight."})
    assert company.run("kb", "sync").returncode == 0
    assert server.say("when does the shuttle leave")["status"] == "answered"
    company.run("ask", "status", "--user", "wei", "-c", "shared")
    assert server.say("A-1", conversation="shared")["text"] == "A-1: paid"
    (company.root / "knowledge/bus.md").unlink()
    eventually(lambda: server.say("when does the shuttle leave")["status"] == "no_answer")


def test_hand_offs_and_unknown_writes_are_taken_up(server, company):
    company.shop.fail("/refunds", Fault(500), Fault(500))
    writes = [server.decide(server.say(f"refund A-{n}")["confirmations"][0])["writes"][0]["id"] for n in (7, 8)]
    server.say("转人工", conversation="help")
    assert len(json_lines(company.run("writes", "list", "--json"))[0]["writes"]) == 2
    assert server.call(f"/v1/writes/{writes[0]}", {"state": "done"}, user="boss")[1]["state"] == "done"
    assert company.run("writes", "settle", writes[1], "failed").returncode == 0
    [handoff] = json_lines(company.run("handoffs", "list", "--json"))[0]["handoffs"]
    assert server.call(f"/v1/handoffs/{handoff['id']}", {"note": "我来处理"}, user="boss")[0] == 200
    assert company.run("handoffs", "close", handoff["id"], "again").returncode == 1
    assert server.call("/v1/conversations/help/messages?after=2")[1]["messages"][0]["text"] == "boss 回复：我来处理"


def test_too_many_messages_and_a_port_in_use(small_company):
    small_company.limits["messages_per_minute"] = 1
    with small_company.serve() as server:
        server.say("hello")
        with server.raw("/v1/messages", {"text": "hello"}, "token-wei") as response:
            assert (response.status, int(response.headers["Retry-After"]) > 0) == (429, True)
        assert "another --port" in small_company.run("serve", "--port", server.url.rpartition(":")[2]).stderr
