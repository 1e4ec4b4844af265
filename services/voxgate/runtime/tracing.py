"""OpenTelemetry traces. Until they are turned on, nothing of the library is imported."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from structlog.contextvars import bind_contextvars

End = Callable[[str], object]
"""Takes how the call ended: OK, or the reason of its error."""


class _Tracer(Protocol):
    def span(
        self, method: str, metadata: Mapping[str, Any], request_id: str
    ) -> AbstractContextManager[End]: ...

    def headers(self) -> Mapping[str, str]: ...


class _Off:
    def span(self, method: str, metadata: Mapping[str, Any], request_id: str) -> AbstractContextManager[End]:
        return nullcontext(str)

    def headers(self) -> Mapping[str, str]:
        return {}


class _Otlp:
    def __init__(self, endpoint: str, service: str) -> None:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        # The provider sends what is left when the process exits.
        provider = TracerProvider(resource=Resource.create({"service.name": service}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint)))
        self._api, self._tracer = trace, provider.get_tracer("voxgate")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(self, method: str, metadata: Mapping[str, Any], request_id: str) -> Iterator[End]:
        # Exceptions are left out, since their messages may name a user.
        with self._tracer.start_as_current_span(
            method.removeprefix("/"),
            self._propagator.extract(metadata),
            self._api.SpanKind.SERVER,
            {"rpc.system": "grpc", "voxgate.request_id": request_id},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:

            def end(result: str) -> None:
                span.set_attribute("voxgate.result", result)
                if result not in ("OK", "CANCELLED"):
                    span.set_status(self._api.StatusCode.ERROR)

            bind_contextvars(trace_id=self._api.format_trace_id(span.get_span_context().trace_id))
            yield end

    def headers(self) -> Mapping[str, str]:
        headers: dict[str, str] = {}
        self._propagator.inject(headers)
        return headers


tracer: _Tracer = _Off()


def configure_tracing(endpoint: str | None, service: str) -> None:
    global tracer
    tracer = _Otlp(endpoint, service) if endpoint else _Off()
