"""Stands between a worker and the service, and loses replies."""

import http.server
import threading
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def losing_replies(target, should_lose):
    """Every request is carried out. `should_lose(method, path)` says whose reply never arrives."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = client.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            if not should_lose(self.command, self.path):
                self.send_response(reply.status_code)
                self.send_header("Content-Length", str(len(reply.content)))
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_PUT = do_POST = do_DELETE = forward

        def handle(self):
            with suppress(httpx.TransportError, ConnectionError):  # A long poll outlives the test.
                super().handle()

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=target, trust_env=False) as client,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
