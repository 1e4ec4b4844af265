"""What makes a server a worker: it says which models it holds, and refuses calls that pin others."""

from collections.abc import Sequence

from voxgate.internal.v1 import worker_pb2, worker_pb2_grpc
from voxgate.runtime.compute import jobs_per_thread
from voxgate.runtime.errors import FailedPrecondition
from voxgate.runtime.interceptor import Context, Metadata
from voxgate.runtime.overload import overloaded

MODEL_HEADER = "voxgate-model"


class WorkerService(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(
        self, version: str, engines: Sequence[str], servicers: Sequence[object], max_queue: int
    ) -> None:
        self._max_queue = max_queue
        self._description = worker_pb2.DescribeResponse(model_version=version, engines=engines)
        for servicer in servicers:
            self._description.voiceprint_models.update(getattr(servicer, "voiceprint_models", {}))

    async def Describe(
        self, request: worker_pb2.DescribeRequest, context: object
    ) -> worker_pb2.DescribeResponse:
        return self._description

    async def admit(self, method: str, metadata: Metadata, context: Context) -> None:
        if method.endswith("/Describe"):
            return
        if jobs_per_thread() >= self._max_queue:
            raise overloaded()
        version = self._description.model_version
        if metadata.get(MODEL_HEADER) != version:
            raise FailedPrecondition("MODEL_MISMATCH", f"This worker serves model version {version} alone.")
