import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.company import Company
from tests.fakes.model import Model
from tests.fakes.shop import Shop

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def required(name):
    """The value of a variable that names a service or data. CI sets those it has; elsewhere the test is skipped."""
    return os.environ.get(name) or pytest.skip(f"{name} is not set")


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def model():
    with Model() as model:
        yield model
    assert not model.unexpected, "the model was called more often than scripted"
    assert not model.script, "scripted steps were left over"


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    if request.param == "sqlite":
        yield None
        return
    server = required("TONGSHI_TEST_POSTGRES")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{server}?options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def company(tmp_path, shop, model, database_url):
    """On each database in turn."""
    return Company(tmp_path, shop, model, database_url)


@pytest.fixture
def small_company(tmp_path, shop, model):
    """On SQLite alone, for what does not depend on the store."""
    return Company(tmp_path, shop, model, None)


@pytest.fixture
def public_data():
    return Path(required("TONGSHI_TEST_DATA"))
