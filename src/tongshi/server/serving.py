"""Runs the application until a signal stops it."""

import asyncio
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from tongshi.assistant import Assistant
from tongshi.errors import TongshiError
from tongshi.jobs import background
from tongshi.server.app import create_app


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise TongshiError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None
    # Accepted sockets inherit this. Without it each reply waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again as it stops, ending the process before sent writes are recorded."""
        before = {number: signal.signal(number, self.handle_exit) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


async def serve(assistant: Assistant, listener: socket.socket, announce: Callable[[], None]) -> None:
    config = uvicorn.Config(
        create_app(assistant), lifespan="off", log_level="warning", access_log=False, timeout_graceful_shutdown=20
    )
    async with background(assistant):
        asyncio.get_running_loop().call_soon(announce)
        await _Server(config).serve([listener])
