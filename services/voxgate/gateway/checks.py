"""Checks on the fields of a request. An error names the field, never its value."""

import re
from datetime import UTC, datetime
from typing import TypeVar

from google.protobuf.timestamp_pb2 import Timestamp

from voxgate.runtime.errors import InvalidArgument

Number = TypeVar("Number", int, float)

LANGUAGES = ("en", "zh")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def invalid(message: str) -> InvalidArgument:
    return InvalidArgument("INVALID_REQUEST", message)


def text(value: str, field: str, longest: int, required: bool = True) -> str:
    if required and not value.strip():
        raise invalid(f"{field} is required.")
    if len(value) > longest:
        raise invalid(f"{field} is longer than {longest} characters.")
    if _CONTROL.search(value):
        raise invalid(f"{field} holds a control character.")
    return value


def user_id(value: str) -> str:
    if text(value, "user_id", 128) != value.strip():
        raise invalid("user_id starts or ends with a space.")
    return value


def within(value: Number, field: str, low: Number, high: Number) -> Number:
    if not low <= value <= high:
        raise invalid(f"{field} must be from {low} to {high}.")
    return value


def time(value: Timestamp, field: str) -> datetime:
    within(value.seconds, f"{field}, in seconds since 1970,", 0, 2**37)
    return datetime.fromtimestamp(value.seconds, UTC)
