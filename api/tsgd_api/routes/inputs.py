"""What several routes take from a request."""

from collections.abc import AsyncIterator
from pathlib import Path as FilePath
from typing import Annotated

import anyio
from fastapi import Depends, Path, Query, Request

from tsgd_dashboards.view import View
from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, TooLarge
from tsgd_sweep.files import draft
from tsgd_sweep.presets import preset_text
from tsgd_sweep.service import Service as ServiceParts

WRITE_BYTES = 2**21


def raw_body(media_type: str) -> dict[str, object]:
    """For the OpenAPI schema, which cannot see a body that a route reads itself."""
    return {"requestBody": {"content": {media_type: {"schema": {"type": "string"}}}}}


async def _service(request: Request) -> ServiceParts:
    service: ServiceParts = request.app.state.service
    return service


async def _base_url(request: Request) -> str:
    return str(request.base_url)


async def _chunks(request: Request, limit: int, size: str) -> AsyncIterator[bytes]:
    refusal = TooLarge("body", f"it is larger than {size}. Send less.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        if received > limit:
            raise refusal
        yield chunk


async def _body(request: Request) -> bytes:
    """As it came, whatever its content type claims."""
    limit = limits.SWEEP_FILE_BYTES
    return b"".join([chunk async for chunk in _chunks(request, limit, f"{limit >> 10} KiB")])


Body = Annotated[bytes, Depends(_body)]


async def _sweep_file(
    content: Body,
    preset: Annotated[str | None, Query(description="A preset, in place of a body")] = None,
) -> bytes:
    if preset is not None and content:
        raise InvalidInput("preset", "give a preset or a sweep file, not both.")
    return content if preset is None else preset_text(preset).encode()


async def _upload(request: Request) -> AsyncIterator[FilePath]:
    limit = limits.UPLOAD_BYTES
    with draft((await _service(request)).uploads.folder) as path:
        async with await anyio.open_file(path, "wb") as file:
            gathered = bytearray()  # Each write is a trip to a thread, and chunks are small.
            async for chunk in _chunks(request, limit, f"{limit >> 30} GiB"):
                gathered += chunk
                if len(gathered) >= WRITE_BYTES:
                    await file.write(gathered)
                    gathered.clear()
            await file.write(gathered)
        yield path


Service = Annotated[ServiceParts, Depends(_service)]
BaseUrl = Annotated[str, Depends(_base_url)]
SweepFile = Annotated[bytes, Depends(_sweep_file)]
Upload = Annotated[FilePath, Depends(_upload)]
Id = Annotated[int, Path(ge=0, le=limits.LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=limits.LARGEST_ID)]
Viewed = Annotated[View, Query()]
