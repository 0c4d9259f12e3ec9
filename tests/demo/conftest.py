import pytest

from tests.company import serving


@pytest.fixture
def demo(tmp_path):
    with serving("demo", "--port", "0", cwd=tmp_path) as server:
        server.tokens = {user: link.partition("#token=")[2] for user, link in server.facts["links"].items()}
        yield server
