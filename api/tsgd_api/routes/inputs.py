"""What several routes take from a request."""

from collections.abc import AsyncIterator
from pathlib import Path as FilePath
from typing import Annotated, Any

import anyio
from fastapi import Depends, Path, Query, Request

from tsgd_dashboards.view import View
from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput
from tsgd_sweep.files import draft
from tsgd_sweep.planning.presets import preset_text
from tsgd_sweep.service.assembly import Service as ServiceParts

WRITE_BYTES = 2**21


def raw_body(media_type: str, most_bytes: int = limits.MESSAGE_BYTES) -> dict[str, Any]:
    """The options of a route that reads its body itself, which the OpenAPI schema cannot see."""
    described = {"requestBody": {"content": {media_type: {"schema": {"type": "string"}}}}}
    return {"openapi_extra": described, "max_body_size": most_bytes}


async def _service(request: Request) -> ServiceParts:
    service: ServiceParts = request.app.state.service
    return service


async def _base_url(request: Request) -> str:
    return str(request.base_url)


async def _body(request: Request) -> bytes:
    """The request's body as it came, whatever its content type claims."""
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


async def _sweep_file(
    content: Body,
    preset: Annotated[str | None, Query(description="A preset, in place of a body")] = None,
) -> bytes:
    if preset is not None and content:
        raise InvalidInput("preset", "give a preset or a sweep file, not both.")
    return content if preset is None else preset_text(preset).encode()


async def _upload(request: Request) -> AsyncIterator[FilePath]:
    with draft((await _service(request)).uploads.folder) as path:
        async with await anyio.open_file(path, "wb") as file:
            gathered = bytearray()  # Each write is a trip to a thread, and chunks are small.
            async for chunk in request.stream():
                gathered += chunk
                if len(gathered) >= WRITE_BYTES:
                    await file.write(gathered)
                    gathered.clear()
            await file.write(gathered)
        yield path


SWEEP_FILE = raw_body("application/yaml")
UPLOAD = raw_body("application/octet-stream", limits.UPLOAD_BYTES)
Service = Annotated[ServiceParts, Depends(_service)]
BaseUrl = Annotated[str, Depends(_base_url)]
SweepFile = Annotated[bytes, Depends(_sweep_file)]
Upload = Annotated[FilePath, Depends(_upload)]
Id = Annotated[int, Path(ge=0, le=limits.LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=limits.LARGEST_ID)]
Viewed = Annotated[View, Query()]
