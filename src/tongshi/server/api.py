"""The `/v1` calls. Each takes the asker from the bearer token and from nothing else."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError

from tongshi.assistant import Assistant
from tongshi.errors import BadInput, TongshiError
from tongshi.jsontext import dumps
from tongshi.people import Asker
from tongshi.reply import Event

MAX_BODY_BYTES = 1_000_000
B = TypeVar("B", bound=BaseModel)


class Unauthorised(TongshiError):
    code = "unauthorised"


class TooLarge(TongshiError):
    code = "too_large"


class _Message(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str
    conversation: str | None = None
    id: str | None = None
    stream: bool = False


class _Decision(BaseModel):
    approve: StrictBool


class _Note(BaseModel):
    note: str


class _Settlement(BaseModel):
    state: Literal["done", "failed"]
    note: str = ""


def routes(assistant: Assistant) -> APIRouter:
    router = APIRouter(prefix="/v1")

    def signed_in(request: Request) -> Asker:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        asker = assistant.workspace.directory.bearer(token.strip()) if scheme.lower() == "bearer" else None
        if asker is None:
            raise Unauthorised("Send `Authorization: Bearer <token>` with a user's token from tongshi.yaml.")
        return asker

    @router.post("/messages")
    async def send_message(request: Request) -> Response:
        asker = signed_in(request)
        body = await _body(request, _Message)
        message = assistant.admit(body.text, asker, body.conversation, body.id)
        if not body.stream:
            return _json(await assistant.order.reply(message))
        events = assistant.order.events(message)
        first = await anext(events)  # an error up to here can still be a status code
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(_server_sent(first, events), media_type="text/event-stream", headers=headers)

    @router.get("/conversations/{name:path}/messages")
    async def history(
        request: Request, name: str, after: Annotated[str, Query(pattern=r"^[0-9]{0,9}$")] = ""
    ) -> Response:
        return _json({"messages": await assistant.history(name, user=signed_in(request), after=int(after or 0))})

    @router.get("/confirmations")
    async def confirmations(request: Request) -> Response:
        return _json({"confirmations": await assistant.confirmations(signed_in(request))})

    @router.post("/confirmations/{card_id}")
    async def decide(request: Request, card_id: str) -> Response:
        asker = signed_in(request)
        return _json(await assistant.confirm(card_id, user=asker, approve=(await _body(request, _Decision)).approve))

    @router.get("/traces/{trace_id}")
    async def trace(request: Request, trace_id: str) -> Response:
        return _json(await assistant.desk.trace(trace_id, signed_in(request)))

    @router.get("/me")
    async def me(request: Request) -> Response:
        user, settings = signed_in(request).user, assistant.workspace.settings
        about = {"model": settings.model and settings.model.name, "suggestions": settings.suggestions}
        return _json({"id": user.id, "name": user.name, "role": user.role} | about)

    @router.get("/handoffs")
    async def handoffs(request: Request) -> Response:
        return _json({"handoffs": await assistant.desk.handoffs(signed_in(request).user)})

    @router.post("/handoffs/{handoff_id}")
    async def close_handoff(request: Request, handoff_id: str) -> Response:
        user = signed_in(request).user
        await assistant.desk.close_handoff(handoff_id, user, (await _body(request, _Note)).note)
        return _json({"id": handoff_id, "state": "closed"})

    @router.get("/writes")
    async def unsettled_writes(request: Request) -> Response:
        return _json({"writes": await assistant.desk.unsettled_writes(signed_in(request).user)})

    @router.post("/writes/{write_id}")
    async def settle_write(request: Request, write_id: str) -> Response:
        user = signed_in(request).user
        body = await _body(request, _Settlement)
        return _json(await assistant.desk.settle_write(write_id, user, body.state == "done", body.note))

    return router


def _json(value: Any) -> Response:
    return Response(dumps(value), media_type="application/json", headers={"Cache-Control": "no-store"})


async def _body(request: Request, shape: type[B]) -> B:
    """Read only after the token is checked, and only up to the limit."""
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise TooLarge(f"The body exceeds {MAX_BODY_BYTES:,} bytes. Send less.")
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()[:3])
        raise BadInput(f"{faults}. Send a UTF-8 JSON object with: {', '.join(shape.model_fields)}.") from None


async def _server_sent(first: Event, rest: AsyncIterator[Event]) -> AsyncIterator[str]:
    def frame(event: Event) -> str:
        return f"event: {type(event).__name__.lower()}\ndata: {event.model_dump_json()}\n\n"

    yield frame(first)
    try:
        async for event in rest:
            yield frame(event)
    except TongshiError as error:
        yield f"event: error\ndata: {dumps({'code': error.code, 'message': str(error)})}\n\n"
