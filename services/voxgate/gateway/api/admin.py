"""AdminService."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from voxgate.gateway import checks
from voxgate.gateway.api import messages
from voxgate.gateway.api.paging import Page
from voxgate.gateway.gateway import CALLER, Caller, Gateway
from voxgate.gateway.store import api_keys, audit, signing_keys, tenants
from voxgate.gateway.store.schema import now
from voxgate.runtime.errors import FailedPrecondition
from voxgate.v1 import admin_pb2 as api
from voxgate.v1 import admin_pb2_grpc
from voxgate.v1.authentication_pb2 import GetSigningKeysResponse

_DAY = 86_400


class AdminService(admin_pb2_grpc.AdminServiceServicer):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def GetTenant(self, request: api.GetTenantRequest, context: object) -> api.Tenant:
        return messages.tenant(CALLER.get().tenant, CALLER.get().policy)

    async def UpdateTenant(self, request: api.UpdateTenantRequest, context: object) -> api.Tenant:
        caller, changes = CALLER.get(), set_fields(request.policy)
        tenants.Policy(**changes)  # Refuses values that are out of range.

        def update(tx: Connection) -> api.Tenant:
            audit.record(tx, caller, "tenant.updated", **changes)
            return messages.tenant(caller.tenant, tenants.change(tx, caller.tenant, changes))

        tenant = await self._gateway.write_once(request, api.Tenant, update)
        await self._gateway.database.scrub()
        return tenant

    async def CreateKey(self, request: api.CreateKeyRequest, context: object) -> api.ApiKey:
        caller, name = CALLER.get(), checks.text(request.name, "name", 200)
        rate = request.calls_per_second or api_keys.DEFAULT_CALLS_PER_SECOND
        checks.within(rate, "calls_per_second", 1, 100_000)
        if not request.scopes or not api_keys.EVERY_SCOPE.issuperset(request.scopes):
            raise checks.invalid(
                "scopes must be one or more of authenticate, enroll, admin, diagnostics, operator."
            )
        _require_outranks(caller, request)

        def create(tx: Connection) -> api.ApiKey:
            key = api_keys.create(tx, caller.tenant, name, request.scopes, rate)
            audit.record(
                tx, caller, "key.created", key=key.id, scopes=" ".join(map(api.Scope.Name, key.scopes))
            )
            return key

        return await self._gateway.write_once(request, api.ApiKey, create)

    async def ListKeys(self, request: api.ListKeysRequest, context: object) -> api.ListKeysResponse:
        page = Page.asked_by(request)
        keys = await self._gateway.database.read(api_keys.after, CALLER.get().tenant, page.after, page.size)
        return api.ListKeysResponse(keys=keys, next_page_token=page.next_token(keys, lambda key: key.id))

    async def RotateKey(self, request: api.RotateKeyRequest, context: object) -> api.ApiKey:
        caller, key_id = CALLER.get(), checks.text(request.key_id, "key_id", 128)
        grace = request.grace_seconds if request.HasField("grace_seconds") else _DAY
        checks.within(grace, "grace_seconds", 0, 30 * _DAY)

        def rotate(tx: Connection) -> api.ApiKey:
            old = api_keys.get(tx, caller.tenant, key_id)
            _require_outranks(caller, old)
            api_keys.expire(tx, key_id, now() + timedelta(seconds=grace))
            new = api_keys.create(tx, caller.tenant, old.name, old.scopes, old.calls_per_second)
            audit.record(tx, caller, "key.rotated", key=key_id, successor=new.id)
            return new

        return await self._gateway.write_once(request, api.ApiKey, rotate)

    async def RevokeKey(self, request: api.RevokeKeyRequest, context: object) -> api.ApiKey:
        caller, key_id = CALLER.get(), checks.text(request.key_id, "key_id", 128)
        if key_id == caller.key_id:
            raise FailedPrecondition(
                "UNSAFE_CHANGE", "A key cannot revoke itself. Rotate it, or use another key."
            )

        def revoke(tx: Connection) -> api.ApiKey:
            _require_outranks(caller, api_keys.get(tx, caller.tenant, key_id))
            api_keys.expire(tx, key_id, now())
            audit.record(tx, caller, "key.revoked", key=key_id)
            return api_keys.get(tx, caller.tenant, key_id)

        return await self._gateway.write_once(request, api.ApiKey, revoke)

    async def RotateSigningKey(
        self, request: api.RotateSigningKeyRequest, context: object
    ) -> GetSigningKeysResponse:
        caller, keyring = CALLER.get(), self._gateway.keyring

        def rotate(tx: Connection) -> GetSigningKeysResponse:
            signing_keys.rotate(tx, keyring, caller.tenant)
            audit.record(tx, caller, "signing_key.rotated")
            return GetSigningKeysResponse(jwks=signing_keys.published(tx, keyring, caller.tenant))

        return await self._gateway.write_once(request, GetSigningKeysResponse, rotate)

    async def ListAuditEvents(
        self, request: api.ListAuditEventsRequest, context: object
    ) -> api.ListAuditEventsResponse:
        page, user = Page.asked_by(request), checks.text(request.user_id, "user_id", 128, required=False)
        if page.after and not (page.after.isdecimal() and len(page.after) < 19):
            raise checks.invalid("page_token did not come from a previous page.")
        before = int(page.after) if page.after else None
        events = await self._gateway.database.read(audit.newest, CALLER.get().tenant, user, before, page.size)
        return api.ListAuditEventsResponse(
            events=events, next_page_token=page.next_token(events, lambda e: e.id)
        )


def set_fields(policy: api.Policy) -> dict[str, Any]:
    return {field.name: value for field, value in policy.ListFields()}


def _require_outranks(caller: Caller, key: api.ApiKey | api.CreateKeyRequest) -> None:
    if api.SCOPE_OPERATOR in key.scopes:
        caller.require(api.SCOPE_OPERATOR, to="make or end an operator's key")
