"""Puts the gateway together and runs it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from voxgate.gateway import erasure
from voxgate.gateway.access import Access
from voxgate.gateway.api.admin import AdminService
from voxgate.gateway.api.authentication import AuthenticationService
from voxgate.gateway.api.operator import OperatorService
from voxgate.gateway.api.users import UserService
from voxgate.gateway.gateway import Gateway
from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import deployment
from voxgate.gateway.store.database import Database
from voxgate.gateway.store.sealing import Keyring
from voxgate.gateway.workers.fleet import Fleet
from voxgate.runtime import metrics
from voxgate.runtime.interceptor import Interceptor
from voxgate.runtime.overload import Door
from voxgate.runtime.server import Server
from voxgate.runtime.tls import public_credentials

# A client looks the name up again only when a connection ends, and would never find a new gateway
# (grpc#12295). Calls under way finish on the old connection.
_RECONNECT = [("grpc.max_connection_age_ms", 20_000)]


def open_database(settings: GatewaySettings) -> Database:
    """Migrates it, and fills it if it is empty."""
    database = Database(settings)
    with database.migrated() as tx:
        deployment.set_up(tx, Keyring(settings), settings)
    return database


@asynccontextmanager
async def running(settings: GatewaySettings, database: Database, address: str) -> AsyncIterator[str]:
    """Serves while the block runs, and yields the address in use."""
    gateway = Gateway(settings, database, Keyring(settings), Fleet(settings))
    servicers = [
        service(gateway) for service in (UserService, AuthenticationService, AdminService, OperatorService)
    ]
    door = Door(settings.max_wait_seconds)
    metrics.WAITING_CALLS.set_function(lambda: door.waiting)
    server = Server(Interceptor(Access(database).admit, settings.max_calls, door), servicers, _RECONNECT)
    await gateway.fleet.refresh()
    address = await server.start(address, public_credentials(settings, address))
    chores = [asyncio.create_task(chore) for chore in (gateway.fleet.watch(), erasure.keep_house(gateway))]
    try:
        yield address
    finally:
        gateway.stopping = True
        await server.stop(settings.drain_seconds)
        for chore in chores:
            chore.cancel()
        await gateway.fleet.close()
