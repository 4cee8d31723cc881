"""uvicorn's fast HTTP parser, with the limit on a request's URL and headers that it lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tsgd_sweep import limits


class BoundedProtocol(HttpToolsProtocol):
    _held = 0  # Bytes received since the parser last passed something on.

    def data_received(self, data: bytes | memoryview) -> None:
        self._held += len(data)
        if self._held > limits.HEADER_BYTES:
            self.send_400_response(
                f"The URL and headers are larger than {limits.HEADER_BYTES // 2**20} MiB."
            )
        else:
            super().data_received(data)

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)
