import asyncio
import hashlib

import pytest

from tests.company import audit_rows, card_for, confirmed, json_lines
from tongshi.errors import StoreError
from tongshi.store import audit
from tongshi.store.database import Database

ROWS = 5


def execute(connection, *statements):
    for statement in statements:
        connection.exec_driver_sql(statement)


def unlock(connection):
    if connection.dialect.name == "sqlite":
        execute(connection, "DROP TRIGGER audit_no_update", "DROP TRIGGER audit_no_delete")
    else:
        execute(connection, "DROP TRIGGER audit_no_change ON audit")


@pytest.fixture
async def database(database_url, tmp_path):
    database = await Database.open(database_url, tmp_path / ".tongshi")
    await database.write(audit.append, [audit.entry("call", user=f"user{n}") for n in range(ROWS)])
    yield database
    await database.close()


def tamperings():
    for row in range(1, ROWS + 1):
        yield [f"UPDATE audit SET body = replace(body, 'user', 'usex') WHERE seq = {row}"]
        yield [f"UPDATE audit SET body = body || ' ' WHERE seq = {row}"]
        yield [f"UPDATE audit SET hash = '0' || hash WHERE seq = {row}"]
        yield [f"UPDATE audit SET seq = -seq WHERE seq = {row}"]
        yield [f"DELETE FROM audit WHERE seq = {row}"]
        yield [f"DELETE FROM audit WHERE seq >= {row}"]
        for other in range(1, row):
            yield [
                f"UPDATE audit SET seq = {new} WHERE seq = {old}" for old, new in [(row, 99), (other, row), (99, other)]
            ]
    yield ["INSERT INTO audit VALUES (0, '{}', '')"]
    yield ["DELETE FROM heads"]
    yield ["UPDATE heads SET seq = 0, value = ''"]


async def test_editing_deleting_or_reordering_any_row_is_found(database):
    def verdict_after(connection, statements):
        with connection.begin_nested() as attempt:
            execute(connection, *statements)
            verdict = audit.verify(connection)
            attempt.rollback()
        return verdict

    await database.write(unlock)
    for statements in tamperings():
        assert (await database.write(verdict_after, statements)).problem, statements
    assert (await database.read(audit.verify)).problem is None


@pytest.mark.parametrize("statement", ["UPDATE audit SET body = ''", "DELETE FROM audit"])
async def test_the_database_refuses_changes(database, statement):
    with pytest.raises(StoreError, match="append-only"):
        await database.write(execute, statement)


async def test_a_head_kept_elsewhere_exposes_a_careful_truncation(database):
    kept = await database.read(audit.head)
    await database.write(audit.append, [audit.entry("call")])
    assert (await database.read(audit.verify, kept)).problem is None
    await database.write(unlock)
    rewind = "UPDATE heads SET seq = 3, value = (SELECT hash FROM audit WHERE seq = 3) WHERE name = 'audit'"
    await database.write(execute, "DELETE FROM audit WHERE seq > 3", rewind)
    assert (await database.read(audit.verify)).problem is None
    assert "removed" in (await database.read(audit.verify, kept)).problem


async def test_two_writers_make_one_chain(database, database_url, tmp_path):
    other = await Database.open(database_url, tmp_path / ".tongshi")
    await asyncio.gather(*(each.write(audit.append, [audit.entry("call")]) for each in [database, other] * 100))
    await other.close()
    verdict = await database.read(audit.verify)
    assert (verdict.rows, verdict.problem) == (ROWS + 200, None)


async def test_a_write_that_cannot_be_audited_does_not_happen(company, shop):
    async with company.open() as assistant:
        card = await card_for(assistant)
        await assistant.database.write(execute, "ALTER TABLE audit RENAME TO away")
        reply, read = await assistant.confirm(card.id, user="wei"), await assistant.ask("status A-1", user="wei")
        assert (reply.status, reply.error.code, shop.effects) == ("failed", "store_unavailable", [])
        assert "paid" not in read.text
        await assistant.database.write(execute, "ALTER TABLE away RENAME TO audit")
        assert (await assistant.confirm(card.id, user="wei")).writes[0].state == "done"


async def test_a_write_is_audited_with_who_why_and_result_but_no_secret(company):
    company.tools["refund"]["parameters"] = {"type": "object", "properties": {"order_id": {}, "password": {}}}
    company.flows["refund"]["steps"][0]["args"]["password"] = "hunter2"
    async with company.open() as assistant:
        reply = await confirmed(assistant)
        rows = await audit_rows(assistant)
    events = ["confirmation_asked", "call", "confirmation_approved", "write_intent", "write_result", "call"]
    assert [row["event"] for row in rows] == events
    assert {key: rows[4][key] for key in ["user", "reason", "confirmed_by", "result", "execution_id", "arguments"]} == {
        "user": "wei",
        "reason": "flow refund",
        "confirmed_by": ["wei"],
        "result": {"ticket": "R-1"},
        "execution_id": reply.writes[0].id,
        "arguments": {"order_id": "A-1", "password": "[redacted]"},
    }
    assert "hunter2" not in str(rows)


async def test_the_commands_verify_and_export(company, database):
    head = company.run("audit", "head").stdout.strip()
    assert company.run("audit", "verify", "--head", head).returncode == 0
    assert company.run("audit", "export", "--user", "wei").returncode == 1
    link = ""
    for row in json_lines(company.run("audit", "export")):
        assert row["hash"] == (link := hashlib.sha256((link + row["body"]).encode()).hexdigest())
    assert head == f"{ROWS}:{link}"
    await database.write(unlock)
    await database.write(execute, "DELETE FROM audit WHERE seq = 2")
    broken = company.run("audit", "verify")
    assert (broken.returncode, "row 2 is missing" in broken.stdout) == (1, True)
