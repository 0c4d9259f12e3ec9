import asyncio
import json
from collections import deque

from aiohttp import web

from tests.fakes import Fake


def says(text):
    return [{"content": text[start : start + 3]} for start in range(0, len(text), 3)]


def calls(*wanted, why="", **fields):
    """Each call is a name and its arguments, which may be text that is not JSON."""
    deltas = [*says(why), *({name: value} for name, value in fields.items())]
    for index, (name, arguments) in enumerate(wanted):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        deltas.append({"tool_calls": [{"index": index, "id": f"c{index}", "function": {"name": name}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": part}}]} for part in (text[:5], text[5:])]
    return deltas


class Model(Fake):
    """Each request takes the next step: deltas to stream, raw bytes, or a status. A number among deltas is a pause."""

    def __init__(self):
        self.script, self.requests, self.unexpected = deque(), [], 0
        self.improvise = None

    def will(self, *steps):
        self.script.extend(steps)

    @property
    def everything_seen(self):
        return json.dumps(self.requests, ensure_ascii=False)

    @property
    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[-1].get("tools", [])}

    @property
    def last_result(self):
        return json.loads(self.requests[-1]["messages"][-1]["content"])

    async def handle(self, request):
        self.requests.append(body := await request.json())
        _require_paired_calls(body["messages"])
        if not self.script and not self.improvise:
            self.unexpected += 1
            return web.Response(status=400)
        step = self.script.popleft() if self.script else self.improvise(body)
        if isinstance(step, int):
            return web.json_response({"error": {"message": "scripted"}}, status=step)
        if isinstance(step, bytes):
            return web.Response(body=step, content_type="text/event-stream")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for delta in step:
            if isinstance(delta, int | float):
                await asyncio.sleep(delta)
            elif callable(delta):
                await asyncio.to_thread(delta)
            else:
                await response.write(event({"choices": [{"delta": delta}]}))
        await response.write(event({"choices": [{"delta": {}, "finish_reason": "stop"}]}))
        await response.write(event({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}))
        await response.write(b"data: [DONE]\n\n")
        return response


def event(payload):
    return f"data: {json.dumps(payload, ensure_ascii=False)}\n\n".encode()


def _require_paired_calls(messages):
    """As real servers do, refuse a history in which a call lacks its result."""
    awaited = []
    for message in messages:
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
        else:
            assert not awaited
            awaited = [call["id"] for call in message.get("tool_calls", [])]
    assert not awaited
