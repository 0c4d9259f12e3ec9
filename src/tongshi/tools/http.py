"""Tools declared in YAML: one HTTP request each."""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import aiohttp
from yarl import URL

from tongshi import templates
from tongshi.jsontext import Json, dumps, loads
from tongshi.outbound import Outbound
from tongshi.tools.tool import Failure, ToolContext, scope_of
from tongshi.workspace.tools import Http, ToolSpec

MAX_RESPONSE_BYTES = 5_000_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}")
_URL_SYNTAX = "%/:?&=@!$'()*+,;[]"


class HttpRunner:
    remote = True
    fingerprint = ""

    def __init__(self, spec: ToolSpec, http: Http, outbound: Outbound) -> None:
        self._spec, self._http, self._outbound = spec, http, outbound
        written = urlsplit(_TAG.sub("x", http.url))
        self._empty_segments = written.path.split("/").count("")
        self._origin = URL(f"{written.scheme}://{written.netloc}").origin()
        self.system = str(self._origin)

    def prepare(self, arguments: Json, context: ToolContext) -> Callable[[], Awaitable[Any]]:
        scope = scope_of(context.user, arguments)
        headers = {name: templates.as_text(value) for name, value in templates.fill(self._http.headers, scope).items()}
        for name, value in headers.items():
            if _CONTROL.search(value):
                message = f"The header {name} cannot hold a line break or control character."
                raise Failure("invalid_arguments", message, "Give the value as one line.")
        if self._spec.idempotency_header:
            headers[self._spec.idempotency_header] = context.idempotency_key
        body = templates.fill(self._http.body, scope)
        data = None if body is None or templates.is_absent(body) else dumps(body).encode()
        if data is not None and not any(name.lower() == "content-type" for name in headers):
            headers["Content-Type"] = "application/json"
        return partial(self._send, self._url(scope), headers, data)

    def _url(self, scope: Json) -> URL:
        url = quote(templates.render(self._http.url, scope, "url"), safe=_URL_SYNTAX)
        segments = urlsplit(url).path.split("/")
        # No escaping keeps these in their place: servers resolve them to another resource.
        if "." in segments or ".." in segments or segments.count("") > self._empty_segments:
            message = "A value in the address is empty, `.` or `..`."
            raise Failure("invalid_arguments", message, "Give the record's real id.")
        query = [
            (name, templates.as_text(item))
            for name, value in templates.fill(self._http.query, scope).items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query, quote_via=quote)
        return URL(url, encoded=True)

    async def _send(self, url: URL, headers: dict[str, str], data: bytes | None) -> Any:
        writes = self._spec.writes
        session = self._outbound.fresh if writes else self._outbound.pooled
        try:
            async with session.request(
                self._http.method,
                url,
                headers=headers,
                data=data,
                allow_redirects=not writes,
                middlewares=[self._guard],
            ) as response:
                body = await _read(response)
        except aiohttp.ClientError as error:
            raise _broken(error) from None
        if not 200 <= response.status < 300:
            raise _refused(response, body)
        if body is _TOO_LARGE:
            if writes:
                return None  # it was done, however long the answer
            raise Failure("bad_response", f"The answer exceeds {MAX_RESPONSE_BYTES:,} bytes.", "Narrow the request.")
        return body

    async def _guard(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if (request.url.scheme, request.url.host, request.url.port) != (
            self._origin.scheme,
            self._origin.host,
            self._origin.port,
        ):
            raise Failure("bad_response", "The system redirected to another host.", "Correct the tool's `url`.")
        try:
            return await send(request)
        except aiohttp.ClientError as error:
            # Left to itself, aiohttp sends a PUT or DELETE a second time when the connection drops.
            raise _broken(error) from None


_TOO_LARGE = object()


async def _read(response: aiohttp.ClientResponse) -> Any:
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > MAX_RESPONSE_BYTES:
            return _TOO_LARGE
    try:
        text = data.decode(response.charset or "utf-8", "replace").removeprefix("\ufeff")
    except LookupError:
        text = data.decode("utf-8", "replace")
    try:
        return loads(text)
    except ValueError:
        return text or None


def _broken(error: aiohttp.ClientError) -> Failure:
    """Names the kind of error only, since aiohttp's own text can hold the address and its credentials."""
    kind = type(error).__name__
    if isinstance(error, aiohttp.ClientConnectorError):
        return Failure("unreachable", f"The system could not be reached ({kind}).", "Check its address and state.")
    return Failure("server_error", f"The connection broke ({kind}).", "Try again later.", maybe_done=True)


def _refused(response: aiohttp.ClientResponse, body: Any) -> Failure:
    status = response.status
    message, wait = f"The system answered HTTP {status}.", _retry_after(response.headers.get("Retry-After", ""))
    if status >= 500 or status == 408:
        return Failure("server_error", message, "Try again later.", maybe_done=True, retry_after=wait)
    if status == 429:
        return Failure("busy", message, "Try again later.", retry_after=wait)
    if status < 400:
        # After a POST, 302 and 303 can mean "done, look here" as well as "sign in first".
        return Failure("bad_response", message, "Point `url` at the final address.", maybe_done=status in {302, 303})
    if status in {401, 403}:
        return Failure("rejected", message, "An admin should check the tool's credentials.")
    return Failure("not_found" if status == 404 else "rejected", message, "Check the arguments.", said=_reason(body))


def _reason(body: Any) -> str:
    """The explanation in an error body. The rest of it has not passed `allow`, so it is not shown."""
    if isinstance(body, dict):
        return _reason(next((body[key] for key in ("message", "error", "detail", "msg") if body.get(key)), None))
    return body[:300] if isinstance(body, str) and "<" not in body else ""


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0
