"""The application: the API, the health check, the chat page, and errors as JSON."""

import math
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tongshi.assistant import Assistant
from tongshi.errors import RateLimited, TongshiError
from tongshi.server.api import routes
from tongshi.store import audit

_STATUS = {
    "bad_input": 422,
    "unauthorised": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "too_large": 413,
    "rate_limited": 429,
}
_PAGES = {
    "/": ("index.html", "text/html"),
    "/chat.js": ("chat.js", "text/javascript"),
    "/words.js": ("words.js", "text/javascript"),
    "/chat.css": ("chat.css", "text/css"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(assistant: Assistant) -> FastAPI:
    # FastAPI's own docs page loads from a CDN, and its telemetry can be switched on by the environment.
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    app.include_router(routes(assistant))
    for kind in (TongshiError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _as_json)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        await assistant.database.read(audit.head)
        return {"status": "ok"}

    async def page(request: Request) -> Response:
        name, kind = _PAGES[request.url.path]
        return Response(
            files(__package__).joinpath("static", name).read_bytes(), media_type=kind, headers=_PAGE_HEADERS
        )

    for path in _PAGES:
        app.add_route(path, page)
    return app


async def _as_json(request: Request, error: Exception) -> Response:
    status, code, message, headers = 422, "bad_input", "The request is not valid. See docs/api.md.", {}
    if isinstance(error, TongshiError):
        status, code, message = _STATUS.get(error.code, 503), error.code, str(error)
    elif isinstance(error, HTTPException):
        status, code, message = error.status_code, "no_such_call", f"{error.detail}. See docs/api.md for the calls."
    elif isinstance(error, RequestValidationError):
        message = "`after` must be the `seq` of a message."
    if isinstance(error, RateLimited):
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if request.url.path == "/healthz":  # anybody may call it, so the cause stays out
        message = "The database is not reachable."
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)
