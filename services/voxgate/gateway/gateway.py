"""What every handler works with: the gateway's parts, and who is calling."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from voxgate.gateway import checks
from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import deployment
from voxgate.gateway.store.audit import Actor
from voxgate.gateway.store.database import Database
from voxgate.gateway.store.requests import Reply, Write
from voxgate.gateway.store.sealing import Keyring
from voxgate.gateway.store.tenants import Policy
from voxgate.gateway.workers.fleet import Fleet, Workers
from voxgate.runtime.errors import PermissionDenied, Unavailable
from voxgate.v1.admin_pb2 import Scope


@dataclass(frozen=True, kw_only=True)
class Caller(Actor):
    """An API key's holder, and the state of things when their call began."""

    scopes: frozenset[Scope.ValueType]
    policy: Policy
    model_version: str | None
    deadline: float
    """On the monotonic clock, a little before the caller's own, so that they hear why a call failed."""

    def require(self, *any_of: Scope.ValueType, to: str = "make this call") -> None:
        if self.scopes.isdisjoint(any_of):
            scope = Scope.Name(any_of[0]).removeprefix("SCOPE_").lower()
            raise PermissionDenied("SCOPE_MISSING", f"The key needs the {scope} scope to {to}.", scope=scope)


CALLER: ContextVar[Caller] = ContextVar("caller")


@dataclass
class Gateway:
    settings: GatewaySettings
    database: Database
    keyring: Keyring
    fleet: Fleet
    stopping: bool = False

    async def workers(self, caller: Caller, seconds: float = 30) -> Workers:
        """The workers of the active model version, for the rest of this call."""
        version = caller.model_version or await self._activate_first_version()
        return Workers(self.fleet, version, min(caller.deadline, time.monotonic() + seconds))

    def write_of(self, request: Any, reply_type: type[Reply], user_name: str = "") -> Write[Reply]:
        request_id = checks.text(request.request_id, "request_id", 128, required=False)
        return Write(self.keyring, CALLER.get(), request_id, request, reply_type, user_name)

    async def write_once(
        self,
        request: Any,
        reply_type: type[Reply],
        change: Callable[[Connection], Reply],
        user_name: str = "",
    ) -> Reply:
        """Makes a change in one transaction, unless the request's id shows that it has been made."""
        return await self.database.write(self.write_of(request, reply_type, user_name).once, change)

    async def _activate_first_version(self) -> str:
        await self.fleet.refresh()
        for version, engines in self.fleet.versions().items():
            if self.fleet.serves(version):
                return await self.database.write(deployment.activate_first, version, engines)
        raise Unavailable("UNAVAILABLE", "No model version is served by all five workers.")
