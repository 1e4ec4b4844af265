"""The one error that a failed call raises."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import grpc
from google.rpc import error_details_pb2, status_pb2


@dataclass(eq=False)
class ApiError(Exception):
    """`reason` is stable: a name from errors.proto, or the code's name if the call never reached Voxgate."""

    code: grpc.StatusCode
    reason: str
    message: str
    metadata: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.message} ({self.reason})"

    @classmethod
    def of(cls, failure: Any) -> Self:
        """From a grpc.RpcError, blocking or asyncio."""
        trailers = {key: value for key, value in failure.trailing_metadata() or ()}  # noqa: C416
        info = error_details_pb2.ErrorInfo(reason=failure.code().name)
        for detail in status_pb2.Status.FromString(trailers.get("grpc-status-details-bin", b"")).details:
            detail.Unpack(info)
        return cls(failure.code(), info.reason, failure.details() or "", dict(info.metadata))
