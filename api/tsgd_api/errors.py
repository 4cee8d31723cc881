"""The one place where errors become HTTP replies."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tsgd_dashboards import pages
from tsgd_sweep.contract.protocol import storable
from tsgd_sweep.errors import Conflict, NotFound, OtherVersion, SweepError, TooLarge, Unavailable

STATUSES = {NotFound: 404, Conflict: 409, OtherVersion: 412, TooLarge: 413, Unavailable: 503}


class Problem(BaseModel):
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "What is wrong, where, and how to fix it"}
}


def install(app: FastAPI) -> None:
    for kind in (SweepError, RequestValidationError, HTTPException, OSError, ClientDisconnect):
        app.add_exception_handler(kind, _handle)


def problem(request: Request, status: int, detail: str) -> Response:
    """An error reply: JSON for a program, or a page for a browser."""
    detail = storable(detail)
    if request.scope["path"].startswith("/api/") or "html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": detail}, status)
    return HTMLResponse(pages.error(status, detail), status)


async def _handle(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][1:] or first["loc"]))
            is_unknown = first["type"] == "extra_forbidden"
            cause = (
                "this key is unknown. /docs lists the known ones" if is_unknown else first["msg"]
            )
            return problem(request, 422, f"{place}: {cause}.")
        case HTTPException():
            reply = problem(request, error.status_code, error.detail)
            reply.headers.update(error.headers or {})
            return reply
        case OSError():
            return problem(request, 507, f"The service could not use its disk: {error.strerror}.")
        case ClientDisconnect():
            return problem(request, 400, "The request broke off.")
        case _:
            return problem(request, STATUSES.get(type(error), 422), str(error))
