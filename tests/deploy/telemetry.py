"""Reads a service's metrics, and collects its traces as an OpenTelemetry collector would."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families


def http_get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


def metrics_url(service):
    """Of a Service started with `metrics_address="127.0.0.1:0"`."""
    assert service.address
    return re.search(r"Metrics are at (\S+)\n", service.log)[1]


def scrape(service):
    return http_get(metrics_url(service))


def total(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    """Give `endpoint` to the services as `otlp_endpoint`. They send every 5 s, and when they stop."""

    def __init__(self):
        self.exports = []
        self._server = grpc.server(ThreadPoolExecutor(1))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, self._server)
        self.endpoint = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def Export(self, request, context):
        self.exports.append(request)
        return trace_service_pb2.ExportTraceServiceResponse()

    @property
    def spans(self):
        resources = [resource for export in self.exports for resource in export.resource_spans]
        return [span for resource in resources for scope in resource.scope_spans for span in scope.spans]

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0)
