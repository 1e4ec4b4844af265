"""Metrics and health over HTTP, because Kubernetes' gRPC probes cannot speak TLS."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler, disable_created_metrics

from voxgate.runtime.errors import SetupError

_PATIENCE_SECONDS = 5


@contextmanager
def monitored(address: str, is_ready: Callable[[], bool]) -> Iterator[str]:
    """Serves /metrics, /healthz and /readyz from a thread, and yields the address in use."""
    loop = asyncio.get_running_loop()

    def is_alive() -> bool:
        turned = threading.Event()
        loop.call_soon_threadsafe(turned.set)
        return turned.wait(_PATIENCE_SECONDS)

    checks = {"/healthz": is_alive, "/readyz": is_ready}

    class Handler(MetricsHandler):
        timeout = _PATIENCE_SECONDS

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in checks:
                self.send_response(HTTPStatus.OK if checks[path]() else HTTPStatus.SERVICE_UNAVAILABLE)
                self.end_headers()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def log_message(self, format: str, *args: object) -> None:
            """Standard error is for the JSON log."""

    host, _, port = address.rpartition(":")

    class Listener(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        listener = Listener((host.strip("[]"), int(port)), Handler)
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot serve metrics on {address}: {error}.") from error
    disable_created_metrics()  # type: ignore[no-untyped-call]
    threading.Thread(target=listener.serve_forever, name="monitoring", daemon=True).start()
    with listener:
        try:
            yield f"{host}:{listener.server_port}"
        finally:
            listener.shutdown()
