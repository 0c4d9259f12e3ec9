"""Brings a database to the current revision. Alembic is imported only when there is something to do."""

import threading
from pathlib import Path

from sqlalchemy import inspect

from tongshi.errors import StoreError
from tongshi.store.engines import Backend
from tongshi.store.schema import REVISION

# Alembic keeps its context in module globals, and a process may open two assistants at once.
_ALEMBIC = threading.Lock()


def upgrade(backend: Backend) -> None:
    with backend.engine.connect() as connection:
        started = inspect(connection).has_table("alembic_version")
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() if started else None
    if found == REVISION:
        return
    if found and found > REVISION:
        raise StoreError(f"The data has format {found} and this Tongshi knows up to {REVISION}. Upgrade Tongshi.")

    from alembic import command
    from alembic.config import Config

    with _ALEMBIC, backend.exclusive() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        command.upgrade(config, "head")
