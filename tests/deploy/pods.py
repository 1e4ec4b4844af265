"""Runs a container's command and settings as a local process.

Three things stand in for the container: 0.0.0.0 becomes a loopback address of the pod's own, mount paths
move under a folder, and `dns/sitecustomize.py` answers for the cluster's names.
"""

import json
import random
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.deploy.telemetry import http_get
from tests.processes import VOXGATE, environment, model_settings
from tests.servers import wait_until


class Pod:
    def __init__(self, process, ip, log_file):
        self.process, self.ip, self.log_file = process, ip, log_file

    def wait_for(self, port, path):
        def answers():
            assert self.process.poll() is None, self.log_file.read_text()
            try:
                return http_get(f"http://{self.ip}:{port}{path}") is not None
            except OSError:
                return False

        wait_until(answers, 200)


class Node(ExitStack):
    def __init__(self, folder, models):
        super().__init__()
        self._folder, self._names, self._pods = folder, {}, 0
        self._subnet = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
        self._hosts = folder / "hosts.json"
        self._hosts.write_text("{}")
        # What the image would hold.
        self._image = environment(**model_settings(models)) | {
            "PYTHONPATH": str(Path(__file__).with_name("dns")),
            "TEST_HOSTS": str(self._hosts),
        }

    def start(self, arguments, variables, files=None):
        self._pods += 1
        ip, root = f"{self._subnet}.{self._pods}", self._folder / f"pod-{self._pods}"
        root.mkdir()
        for path, content in (files or {}).items():
            Path(f"{root}{path}").parent.mkdir(parents=True, exist_ok=True)
            Path(f"{root}{path}").write_bytes(content)
        moved = {
            name: f"{root}{value}" if value.startswith("/etc/") else value.replace("0.0.0.0:", f"{ip}:")
            for name, value in variables.items()
        }
        with (root / "log").open("w") as log:
            process = subprocess.Popen([VOXGATE, *arguments], env=self._image | moved, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return Pod(process, ip, root / "log")

    def publish(self, name, pod):
        self._names.setdefault(name, []).append(pod.ip)
        draft = self._folder / "hosts.draft"
        draft.write_text(json.dumps(self._names))
        draft.replace(self._hosts)
