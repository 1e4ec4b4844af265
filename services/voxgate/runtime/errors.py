"""Errors that callers are meant to see. Domain code raises them, and one interceptor sends them."""

from typing import ClassVar

from voxgate.v1.errors_pb2 import ErrorReason


class VoxgateError(Exception):
    """A refusal with a stable reason. The message must hold no answer, audio or key."""

    status: ClassVar[str] = "INTERNAL"

    def __init__(self, reason: str, message: str, **metadata: str) -> None:
        """`reason` is a name from errors.proto without its prefix."""
        ErrorReason.Value(f"ERROR_REASON_{reason}")
        super().__init__(message)
        self.reason = reason
        self.metadata = metadata


class InvalidArgument(VoxgateError):
    status = "INVALID_ARGUMENT"


class NotFound(VoxgateError):
    status = "NOT_FOUND"


class AlreadyExists(VoxgateError):
    status = "ALREADY_EXISTS"


class FailedPrecondition(VoxgateError):
    status = "FAILED_PRECONDITION"


class Unauthenticated(VoxgateError):
    status = "UNAUTHENTICATED"


class PermissionDenied(VoxgateError):
    status = "PERMISSION_DENIED"


class ResourceExhausted(VoxgateError):
    status = "RESOURCE_EXHAUSTED"


class DeadlineExceeded(VoxgateError):
    status = "DEADLINE_EXCEEDED"


class Unavailable(VoxgateError):
    status = "UNAVAILABLE"


class SetupError(Exception):
    """A file, table or setting that the operator must put right. Commands print it and exit with 2."""
