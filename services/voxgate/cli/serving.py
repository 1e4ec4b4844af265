"""Starts services. One process or six, they are the same servicers talking the same gRPC."""

import asyncio
import gc
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, closing
from dataclasses import replace
from importlib import import_module

import uvloop

from voxgate.cli.settings import AllSettings
from voxgate.client.connection import DEFAULT_ADDRESS
from voxgate.gateway.settings import WORKERS, GatewaySettings
from voxgate.models.download import ModelMissing
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.interceptor import Interceptor
from voxgate.runtime.logs import configure_logs
from voxgate.runtime.monitoring import monitored
from voxgate.runtime.server import Server
from voxgate.runtime.tls import public_credentials, worker_credentials
from voxgate.runtime.tracing import configure_tracing
from voxgate.runtime.worker import WorkerService


def serve(settings: AllSettings) -> None:
    # The monitor outlasts the services, so that probes see the drain.
    with ExitStack() as monitor:
        uvloop.run(_until_stopped(settings, monitor))


async def _until_stopped(settings: AllSettings, monitor: ExitStack) -> None:
    async with running(settings) as address:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        if settings.metrics_address:
            http = monitor.enter_context(monitored(settings.metrics_address, lambda: not stop.is_set()))
            print(f"Metrics are at http://{http}/metrics")
        # What is loaded by now lives for ever, and need not be scanned by each collection.
        gc.freeze()
        name = "Voxgate" if settings.service == "all" else f"Voxgate {settings.service}"
        print(f"{name} is ready on {address}", flush=True)
        await stop.wait()


def running(settings: AllSettings) -> AbstractAsyncContextManager[str]:
    """Serves while the block runs, and gives the address in use."""
    configure_logs(settings.log_level)
    configure_tracing(settings.otlp_endpoint, f"voxgate-{settings.service}".removesuffix("-all"))
    if settings.service == "all":
        return _everything(settings)
    return _gateway(settings) if settings.service == "gateway" else _lone_worker(settings)


@asynccontextmanager
async def _gateway(settings: AllSettings) -> AsyncIterator[str]:
    from voxgate.gateway import service

    with closing(service.open_database(settings)) as database:
        async with service.running(settings, database, settings.address or DEFAULT_ADDRESS) as address:
            yield address


@asynccontextmanager
async def _lone_worker(settings: AllSettings) -> AsyncIterator[str]:
    address = settings.address or GatewaySettings.model_fields[f"{settings.service}_address"].default
    credentials = worker_credentials(settings, address)
    server = _workers([settings.service], Models.chosen_by(settings), settings)
    address = await server.start(address, credentials)
    try:
        yield address
    finally:
        await server.stop(settings.drain_seconds)


@asynccontextmanager
async def _everything(settings: AllSettings) -> AsyncIterator[str]:
    from voxgate.gateway import service
    from voxgate.gateway.store import audit, deployment

    address = settings.address or DEFAULT_ADDRESS
    public_credentials(settings, address)
    with closing(service.open_database(settings)) as database, tempfile.TemporaryDirectory() as private:
        models = usable_models(Models.chosen_by(settings), await database.read(deployment.engines_in_use))
        workers = _workers(WORKERS, models, settings)
        # Workers check no API key, so they listen where only this user can reach them.
        socket = await workers.start(f"unix:{private}/workers", None)
        try:
            inward = settings.model_copy(update={f"{name}_address": socket for name in WORKERS})
            async with service.running(inward, database, address) as address:
                actor = audit.Actor(deployment.FIRST_TENANT)
                await database.write(deployment.activate, actor, models.version, models.engines)
                yield address
        finally:
            await workers.stop(0)


def usable_models(wanted: Models, in_use: Sequence[str] | None) -> Models:
    """On an empty database an engine that cannot be fetched is left out. One in use never is."""
    engines = set(wanted.engines)
    for engine in sorted(wanted.engines):
        if in_use is not None and engine not in in_use and not wanted.is_present(engine):
            engines.remove(engine)
            print(f"Running without {engine}, as before. `voxgate models fetch` adds it.", file=sys.stderr)
            continue
        try:
            wanted.prepared(engine)
        except ModelMissing as error:
            if in_use is not None:
                raise SetupError(f"This database is served with {engine}. {error}") from error
            engines.remove(engine)
            print(
                f"{error}\nRunning without {engine}: more false rejects, the same false accepts.",
                file=sys.stderr,
            )
    return replace(wanted, engines=frozenset(engines))


def _workers(names: Sequence[str], models: Models, settings: AllSettings) -> Server:
    classes = [getattr(import_module(f"voxgate.{name}.service"), f"{name.title()}Service") for name in names]
    servicers = [service(models, settings) for service in classes]
    worker = WorkerService(models.version, sorted(models.engines), servicers, settings.max_queue)
    return Server(Interceptor(worker.admit, settings.max_calls * len(names)), [worker, *servicers])
