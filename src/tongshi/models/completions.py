"""The OpenAI-compatible chat completions wire."""

import asyncio
import uuid
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

import aiohttp

from tongshi.jsontext import Json, dumps, loads
from tongshi.models import Completion, ModelError, ToolCall
from tongshi.outbound import Outbound
from tongshi.workspace.settings import ModelSettings

_RETRY_AFTER = (0.3, 1.0)
_CONNECT_SECONDS = 5
_MAX_BYTES = 50_000_000
_REASONING_FIELDS = ("reasoning_content", "reasoning")


class CompletionsModel:
    def __init__(self, settings: ModelSettings, outbound: Outbound) -> None:
        self.name, self.local = settings.name, settings.local
        self._url, self._outbound = f"{settings.base_url}/chat/completions", outbound
        self._headers = {"Content-Type": "application/json"}
        if settings.api_key and (key := settings.api_key.get_secret_value().strip()):
            self._headers["Authorization"] = f"Bearer {key}"

    async def stream(self, messages: list[Json], tools: str, seconds: float) -> AsyncGenerator[str | Completion]:
        request = {"model": self.name, "messages": messages, "stream": True, "stream_options": {"include_usage": True}}
        body = dumps(request) if tools == "[]" else f'{dumps(request)[:-1]},"tools":{tools}}}'
        assembly = _Assembly()
        try:
            async with await self._post(body.encode(), seconds) as response:
                async for chunks in _chunks(response):
                    if text := "".join([assembly.add(chunk) for chunk in chunks]):
                        yield text
        except TimeoutError:
            raise ModelError("The model did not answer in time. Check it, or raise limits.turn_seconds.") from None
        except aiohttp.ClientError as error:
            raise ModelError(
                f"The model could not be reached ({type(error).__name__}). Check model.base_url."
            ) from None
        except (ValueError, TypeError, AttributeError):
            raise ModelError(
                "The model's answer is not in the chat completions format. Check model.base_url."
            ) from None
        yield assembly.completion()

    async def _post(self, body: bytes, seconds: float) -> aiohttp.ClientResponse:
        deadline, waits = asyncio.get_running_loop().time() + seconds, list(_RETRY_AFTER)
        while True:
            left = max(deadline - asyncio.get_running_loop().time(), 0.01)
            timeout = aiohttp.ClientTimeout(total=left, sock_connect=_CONNECT_SECONDS, ceil_threshold=float("inf"))
            try:
                response = await self._outbound.pooled.post(
                    self._url, data=body, headers=self._headers, timeout=timeout, allow_redirects=False
                )
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
                # A pooled connection that the server has closed is worth another try; a refused one is not.
                if not waits or isinstance(error, aiohttp.ClientConnectorError):
                    raise
            else:
                if response.status == 200:
                    return response
                async with response:
                    said = (await response.content.read(400)).decode(errors="replace")
                if not waits or not (response.status in {408, 429} or response.status >= 500):
                    raise ModelError(
                        f"The model answered HTTP {response.status}: {said} Check `model` in tongshi.yaml."
                    )
            await asyncio.sleep(waits.pop(0))


async def _chunks(response: aiohttp.ClientResponse) -> AsyncIterator[list[Json | None]]:
    """The events of each piece that arrives; None stands for `[DONE]`. Some servers ignore `stream`."""
    if response.content_type == "application/json":
        yield [loads(await response.read()), None]
        return
    pending, size = b"", 0
    async for data in response.content.iter_any():
        if (size := size + len(data)) > _MAX_BYTES:
            raise ModelError(f"The model sent more than {_MAX_BYTES:,} bytes. Set an output limit on its server.")
        *lines, pending = (pending + data).split(b"\n")
        yield _events(lines)
    yield _events([pending])


def _events(lines: list[bytes]) -> list[Json | None]:
    payloads = [line[5:].strip() for line in lines if line.startswith(b"data:")]
    return [None if payload == b"[DONE]" else loads(payload) for payload in payloads if payload]


class _Assembly:
    """Joins fragments into a completion, whichever of ids and indexes the server leaves out."""

    def __init__(self) -> None:
        self._whole = Completion()
        self._by_index: dict[Any, ToolCall] = {}
        self._ended = False

    def add(self, chunk: Json | None) -> str:
        whole = self._whole
        if chunk is None:
            self._ended = True
            return ""
        if chunk.get("error"):
            raise ModelError(f"The model reported an error: {dumps(chunk['error'])[:300]}")
        if usage := chunk.get("usage"):
            whole.input_tokens = int(usage.get("prompt_tokens") or 0)
            whole.output_tokens = int(usage.get("completion_tokens") or 0)
        if not chunk.get("choices"):
            return ""
        choice = chunk["choices"][0]
        if reason := choice.get("finish_reason"):
            self._ended, whole.cut_off = True, reason in {"length", "content_filter"}
        delta = choice.get("delta") or choice.get("message") or {}
        for name in _REASONING_FIELDS:
            if delta.get(name) is not None:
                whole.provider_fields[name] = whole.provider_fields.get(name, "") + delta[name]
        for fragment in delta.get("tool_calls") or []:
            self._add_to_call(fragment)
        text: str = delta.get("content") or ""
        whole.content += text
        return text

    def _add_to_call(self, fragment: Json) -> None:
        function, index = fragment.get("function") or {}, fragment.get("index")
        name, given_id = str(function.get("name") or ""), str(fragment.get("id") or "")
        call = self._by_index.get(index)
        if call is None or (name and call.name and _starts_another(call, name, given_id)):
            call = self._by_index[index] = ToolCall()
            self._whole.calls.append(call)
        call.id, call.name = call.id or given_id, call.name or name
        arguments = function.get("arguments")
        if arguments is not None:
            call.arguments += arguments if isinstance(arguments, str) else dumps(arguments)

    def completion(self) -> Completion:
        if not self._ended:
            raise ModelError("The model's answer broke off. Try again, and check the model's server.")
        seen = {""}
        for call in self._whole.calls:
            call.id = f"call_{uuid.uuid4().hex[:12]}" if call.id in seen else call.id
            seen.add(call.id)
        return self._whole


def _starts_another(call: ToolCall, name: str, given_id: str) -> bool:
    """Some servers repeat the name in every fragment of a call, and some give two calls the same index."""
    if name != call.name:
        return True
    try:
        loads(call.arguments)
    except ValueError:
        return False
    return not given_id or given_id != call.id
