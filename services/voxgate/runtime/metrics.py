"""Every Prometheus metric. A label's values come from the code, never from a caller."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

CALLS = Counter("voxgate_calls", "Calls that have ended.", ["grpc_service", "method", "result"])
CALL_SECONDS = Histogram(
    "voxgate_call_seconds",
    "Length of the calls that succeeded.",
    ["grpc_service", "method"],
    buckets=_SECONDS,
)
OPEN_CALLS = Gauge("voxgate_open_calls", "Calls under way, quiet streams included.")

DECISIONS = Counter("voxgate_decisions", "Attempts decided.", ["level", "outcome"])
WAITING_CALLS = Gauge("voxgate_waiting_calls", "Calls whose caller is waiting for the gateway.")
STAGE_SECONDS = Histogram(
    "voxgate_stage_seconds", "How long the gateway waited for a worker's answer.", ["stage"], buckets=_SECONDS
)
WORKER_FAILURES = Counter("voxgate_worker_failures", "Calls to a worker that failed.", ["stage", "reason"])
REPLICAS = Gauge("voxgate_replicas", "Replicas that the gateway is connected to.", ["stage"])

QUEUE_DEPTH = Gauge("voxgate_queue_depth", "Jobs waiting for a compute thread.")
QUEUE_SECONDS = Histogram("voxgate_queue_seconds", "A job's wait for a compute thread.", buckets=_SECONDS)
COHORT_CACHE = Counter("voxgate_cohort_cache", "Cohort selections looked up in Redis.", ["result"])
