"""The deployed topology as local processes: replicas of the six services, PostgreSQL and Redis.

`make cluster` runs this module.
"""

import random
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.deploy.telemetry import metrics_url
from tests.processes import Service, model_settings
from tests.servers import Postgres, Redis, is_listening, wait_until
from voxgate.cli.serving import usable_models
from voxgate.client import ApiError, Client
from voxgate.gateway.settings import WORKERS
from voxgate.models.engines import Models
from voxgate.runtime.settings import ModelSettings
from voxgate.v1 import admin_pb2, operator_pb2

SERVICES = ("gateway", *WORKERS)
SLOTS = 4
"""Addresses that the gateways know for each worker. Empty ones take the place of DNS."""


class Cluster(ExitStack):
    def __init__(self, folder, models, replicas):
        super().__init__()
        self.folder, self._replicas = folder, replicas
        self.services = {name: {} for name in SERVICES}
        self.addresses = _free_addresses(max(SLOTS, replicas))
        self.settings = model_settings(models) | {
            "bundle": shutil.copytree(models.bundle.folder, folder / "bundle"),
            "metrics_address": "127.0.0.1:0",
            "drain_seconds": 25,
            **{f"{name}_address": ",".join(self.addresses[name]) for name in WORKERS},
        }

    def __enter__(self):
        with ExitStack() as stack:
            self.postgres = stack.enter_context(Postgres())
            self.redis = stack.enter_context(Redis(self.folder))
            self.settings |= {"database_url": self.postgres.new_database(), "redis_url": self.redis.url}
            stack.callback(self._kill_all)
            self.start(*((name, slot) for name in WORKERS for slot in range(self._replicas)))
            self.start(*(("gateway", slot) for slot in range(self._replicas)))
            self.address = self.addresses["gateway"][0]
            first_key = (self.folder / "data/api.key").read_text()
            self.operator = stack.enter_context(Client(self.address, first_key))
            self.key = unlimited_key(self.operator)
            self.push(stack.pop_all())
        return self

    def start(self, *replicas, **settings):
        """Takes pairs of a service and a slot, and returns when all are ready."""
        for name, slot in replicas:
            own = self.settings | {"address": self.addresses[name][slot]} | settings
            self.services[name][slot] = Service(name, self.folder, **own)
        for name, slot in replicas:
            assert self.services[name][slot].address

    def kill(self, name, slot):
        process = self.services[name].pop(slot).process
        process.kill()
        process.wait()

    def drain(self, name, slot):
        assert self.services[name].pop(slot).stop() == 0

    def signal(self, name, number):
        for service in self.services[name].values():
            service.process.send_signal(number)

    def models(self):
        """Asking also makes the first gateway look for its workers now."""
        return self.operator.call(operator_pb2.ListModelsRequest(), operator_pb2.ListModelsResponse).models

    def wait_until_serving(self):
        def serving():
            try:
                return any(model.active and model.served for model in self.models())
            except ApiError:
                return False

        wait_until(serving, 60)

    def _kill_all(self):
        for name, replicas in self.services.items():
            for slot in list(replicas):
                self.kill(name, slot)


def _free_addresses(slots):
    """Below the ports that the system hands out, so that none is taken while its replica is down."""
    ports = (port for port in random.sample(range(10_000, 32_000), 22_000) if not is_listening(port))
    return {name: [f"127.0.0.1:{next(ports)}" for _ in range(slots)] for name in SERVICES}


def unlimited_key(operator):
    scopes = admin_pb2.Scope.values()[1:]
    request = admin_pb2.CreateKeyRequest(name="load", scopes=scopes, calls_per_second=100_000)
    return operator.call(request, admin_pb2.ApiKey).secret


def main(replicas):
    models = usable_models(Models.chosen_by(ModelSettings()), in_use=None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), models, replicas) as cluster:
        for name, services in cluster.services.items():
            for service in services.values():
                print(f"{name:8} pid {service.process.pid:<8} {metrics_url(service)} {service.log_file}")
        print("\nThe cluster is ready. Ctrl-C ends it and erases its data. In another terminal:\n")
        print(f"export VOXGATE_ADDRESS={cluster.address} VOXGATE_API_KEY={cluster.key}", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
