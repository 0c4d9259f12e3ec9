import asyncio

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tongshi.errors import StoreError
from tongshi.store import audit, schema
from tongshi.store.database import Database


async def test_the_migrations_build_the_declared_tables(database_url, tmp_path):
    opened = await asyncio.gather(*(Database.open(database_url, tmp_path / "data") for _ in range(3)))
    drift = await opened[0].read(lambda c: compare_metadata(MigrationContext.configure(c), schema.metadata))
    revision = await opened[0].read(lambda c: MigrationContext.configure(c).get_current_revision())
    for database in opened:
        await database.close()
    assert (drift, revision) == ([], schema.REVISION)


async def test_data_of_a_later_release_is_refused(database_url, tmp_path):
    database = await Database.open(database_url, tmp_path)
    await database.write(lambda c: c.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'"))
    await database.close()
    with pytest.raises(StoreError, match="Upgrade Tongshi"):
        await Database.open(database_url, tmp_path)


async def test_a_failing_transaction_leaves_nothing_and_spares_its_group(database_url, tmp_path):
    def change(connection, number):
        audit.append(connection, [audit.entry("call", number=number)])
        if number % 3 == 0:
            raise ValueError(number)
        return number

    database = await Database.open(database_url, tmp_path)
    results = await asyncio.gather(*(database.write(change, n) for n in range(30)), return_exceptions=True)
    verdict = await database.read(audit.verify)
    await database.close()
    assert [result for result in results if isinstance(result, int)] == [n for n in range(30) if n % 3]
    assert (verdict.rows, verdict.problem) == (20, None)


async def test_a_damaged_file_gives_a_clear_error(tmp_path):
    (tmp_path / "tongshi.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        await Database.open(None, tmp_path)
