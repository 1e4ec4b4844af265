"""What the commands that call a gateway share."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from voxgate.client import AsyncClient, Client
from voxgate.client.connection import DEFAULT_ADDRESS, is_local
from voxgate.runtime.errors import SetupError
from voxgate.runtime.folders import DATA_DIR, FIRST_KEY_FILE

AnyClient = TypeVar("AnyClient", Client, AsyncClient)


def api_key() -> str:
    """The key in the environment or, for a gateway on this machine only, the first key that it made."""
    file = Path(os.environ.get("VOXGATE_DATA_DIR") or DATA_DIR, FIRST_KEY_FILE)
    if given := os.environ.get("VOXGATE_API_KEY"):
        return given
    if not is_local(os.environ.get("VOXGATE_ADDRESS") or DEFAULT_ADDRESS):
        raise SetupError("Set VOXGATE_API_KEY to call a gateway on another machine.")
    if not file.exists():
        raise SetupError(
            f"There is no API key in {file}, where `voxgate serve` writes one on an empty database. "
            "Start it, or set VOXGATE_API_KEY. If the key is lost, `voxgate keys recover` makes another."
        )
    return file.read_text()


def connect(timeout: float | None = 120) -> Client:
    return _open(Client, None, timeout)


def connect_async(address: str | None = None) -> AsyncClient:
    return _open(AsyncClient, address, timeout=30)


def _open(kind: type[AnyClient], address: str | None, timeout: float | None) -> AnyClient:
    try:
        return kind(address, api_key(), timeout=timeout)
    except ValueError as error:
        raise SetupError(str(error)) from error


def as_dict(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def show(message: Message, indent: int | None = 2) -> None:
    print(json.dumps(as_dict(message), indent=indent, ensure_ascii=False))


def show_reply(request: Message, reply_type: type[Message], timeout: float | None = 120) -> None:
    with connect(timeout) as client:
        show(client.call(request, reply_type))


def pages(request: Any, reply_type: type[Message]) -> Iterator[Any]:
    request.page_size = 1000
    with connect() as client:
        while True:
            page: Any = client.call(request, reply_type)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token
