"""OperatorService."""

import time
from collections.abc import AsyncIterator

from sqlalchemy import Connection

from voxgate.gateway import checks, voiceprints
from voxgate.gateway.api import messages
from voxgate.gateway.api.admin import set_fields
from voxgate.gateway.api.paging import Page
from voxgate.gateway.gateway import CALLER, Gateway
from voxgate.gateway.store import api_keys, audit, deployment, signing_keys, tenants, users, voices
from voxgate.gateway.store.sealing import WRAPPING_TABLES
from voxgate.gateway.workers.fleet import Workers
from voxgate.runtime.errors import FailedPrecondition, SetupError
from voxgate.v1 import operator_pb2 as api
from voxgate.v1 import operator_pb2_grpc

_BATCH = 200


class OperatorService(operator_pb2_grpc.OperatorServiceServicer):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._database = gateway, gateway.database

    async def CreateTenant(
        self, request: api.CreateTenantRequest, context: object
    ) -> api.CreateTenantResponse:
        caller, name, policy = (
            CALLER.get(),
            request.tenant.name,
            tenants.Policy(**set_fields(request.tenant.policy)),
        )

        def create(tx: Connection) -> api.CreateTenantResponse:
            tenants.create(tx, name, policy)
            signing_keys.rotate(tx, self._gateway.keyring, name)
            key = api_keys.create(tx, name, "first key", api_keys.TENANT_SCOPES)
            for trail in (caller, audit.Actor(name, caller.key_id)):
                audit.record(tx, trail, "tenant.created", name=name, key=key.id)
            return api.CreateTenantResponse(tenant=messages.tenant(name, policy), key=key)

        return await self._gateway.write_once(request, api.CreateTenantResponse, create)

    async def ListTenants(self, request: api.ListTenantsRequest, context: object) -> api.ListTenantsResponse:
        page = Page.asked_by(request)
        policies = await self._database.read(tenants.after, page.after, page.size)
        listed = [messages.tenant(name, policy) for name, policy in policies.items()]
        return api.ListTenantsResponse(tenants=listed, next_page_token=page.next_token(list(policies), str))

    async def DeleteTenant(
        self, request: api.DeleteTenantRequest, context: object
    ) -> api.DeleteTenantResponse:
        caller, name = CALLER.get(), checks.text(request.name, "name", 63)
        if name == deployment.FIRST_TENANT:
            raise FailedPrecondition(
                "UNSAFE_CHANGE", "The first tenant holds the operator's keys, so it stays."
            )

        def delete(tx: Connection) -> api.DeleteTenantResponse:
            tenants.erase(tx, name)
            audit.record(tx, caller, "tenant.deleted", name=name)
            return api.DeleteTenantResponse()

        return await self._gateway.write_once(request, api.DeleteTenantResponse, delete)

    async def RotateMasterKey(
        self, request: api.RotateMasterKeyRequest, context: object
    ) -> api.RotateMasterKeyResponse:
        caller, keyring, total = CALLER.get(), self._gateway.keyring, 0
        try:
            key_id = keyring.newest()
            await self._database.write(deployment.use_master_key, caller, key_id)
            for table in WRAPPING_TABLES:
                while count := await self._database.write(keyring.rewrap, table, key_id, _BATCH):
                    total += count
        except SetupError as error:
            raise FailedPrecondition("UNSAFE_CHANGE", str(error)) from error
        await self._database.scrub()
        return api.RotateMasterKeyResponse(master_key_id=key_id, rewrapped=total)

    async def ListModels(self, request: api.ListModelsRequest, context: object) -> api.ListModelsResponse:
        await self._gateway.fleet.refresh()
        active = await self._active()
        versions = sorted({active, *self._gateway.fleet.versions()})
        return api.ListModelsResponse(models=[await self._model(version, active) for version in versions])

    async def RebuildVoiceprints(
        self, request: api.RebuildVoiceprintsRequest, context: object
    ) -> AsyncIterator[api.RebuildVoiceprintsResponse]:
        version = checks.text(request.version or await self._active(), "version", 64)
        models = await self._workers(version).voiceprint_models()
        total, _ = await self._database.read(voices.count_lacking, models)
        counts, after = api.RebuildVoiceprintsResponse(total=total), ""
        yield counts
        # One user at a time, which leaves the workers free for logins.
        while lacking := await self._database.read(voices.users_lacking, models, after, _BATCH):
            after = lacking[-1][0]
            for _, tenant, name in lacking:
                if user := await self._database.read(users.find, self._gateway.keyring, tenant, name):
                    try:
                        await voiceprints.rebuild(self._gateway, self._workers(version), user)
                        counts.rebuilt += 1
                    except FailedPrecondition:
                        counts.stranded += 1
                    yield counts

    async def ActivateModel(self, request: api.ActivateModelRequest, context: object) -> api.Model:
        await self._gateway.fleet.refresh()
        model = await self._model(checks.text(request.version, "version", 64), active=request.version)
        if not model.served:
            raise FailedPrecondition("UNSAFE_CHANGE", f"Not all five workers serve version {model.version}.")
        if model.users_stranded and not request.force:
            message = (
                f"{model.users_stranded} users have no audio kept and would have to enrol again. Set `force`."
            )
            raise FailedPrecondition("UNSAFE_CHANGE", message)
        await self._database.write(deployment.activate, CALLER.get(), model.version, model.engines)
        return model

    async def RetireModels(
        self, request: api.RetireModelsRequest, context: object
    ) -> api.RetireModelsResponse:
        caller, models = CALLER.get(), await self._workers(await self._active()).voiceprint_models()

        def retire(tx: Connection) -> api.RetireModelsResponse:
            erased = voices.erase_others(tx, models)
            audit.record(tx, caller, "models.retired", voiceprints=erased)
            return api.RetireModelsResponse(erased=erased)

        return await self._database.write(retire)

    async def _active(self) -> str:
        return (await self._gateway.workers(CALLER.get())).version

    def _workers(self, version: str) -> Workers:
        return Workers(self._gateway.fleet, version, min(CALLER.get().deadline, time.monotonic() + 60))

    async def _model(self, version: str, active: str) -> api.Model:
        fleet = self._gateway.fleet
        model = api.Model(
            version=version,
            engines=fleet.versions().get(version),
            active=version == active,
            served=fleet.serves(version),
        )
        if model.served:
            models = await self._workers(version).voiceprint_models()
            model.users_lacking, model.users_stranded = await self._database.read(
                voices.count_lacking, models
            )
        return model
