"""A real llama-server with a 135M model. It proves the wire, and that the gate holds; it is too weak for the job."""

import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.company import eventually
from tests.conftest import required
from tongshi import Text


@pytest.fixture
def llama():
    program, weights = required("TONGSHI_TEST_LLAMA_SERVER"), required("TONGSHI_TEST_GGUF")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --jinja --temp 0 -n 120 -t 1".split()

    def ready():
        with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health") as response:
            return response.status == 200

    with subprocess.Popen([program, "-m", weights, *options], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(ready, 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


async def test_a_streamed_turn(small_company, shop, llama):
    async with small_company.with_model(base_url=llama).open() as assistant:
        *events, reply = [event async for event in assistant.stream("Say hello to me.", user="guest")]
        with_tools = await assistant.ask("Please look up order A-1.", user="wei")
    assert (reply.status, reply.route) == ("answered", "agent")
    assert "".join(event.text for event in events if isinstance(event, Text)) == reply.text
    assert reply.usage.output_tokens > 0
    assert with_tools.usage.input_tokens > 0
    assert shop.effects == []
