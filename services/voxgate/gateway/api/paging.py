"""Pages. A token is the key of the last item sent, so pages stay whole while the list changes."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from voxgate.gateway import checks

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page:
    after: str
    size: int

    @classmethod
    def asked_by(cls, request: Any) -> "Page":
        try:
            after = base64.b64decode(request.page_token, b"-_", validate=True).decode()
        except ValueError:
            raise checks.invalid("page_token did not come from a previous page.") from None
        size = checks.within(request.page_size or 100, "page_size", 1, 1000)
        return cls(checks.text(after, "page_token", 128, required=False), size)

    def next_token(self, items: Sequence[Item], key: Callable[[Item], object]) -> str:
        return (
            base64.urlsafe_b64encode(str(key(items[-1])).encode()).decode() if len(items) == self.size else ""
        )
