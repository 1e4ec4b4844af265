"""Voxgate's own services, run as an operator runs them."""

import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

from tests.servers import wait_until

VOXGATE = str(Path(sys.executable).with_name("voxgate"))


def environment(**settings):
    """The test's settings alone, but for where the models are."""
    kept = {k: v for k, v in os.environ.items() if k == "VOXGATE_MODELS_DIR" or not k.startswith("VOXGATE_")}
    return kept | {f"VOXGATE_{name.upper()}": str(value) for name, value in settings.items()}


def model_settings(models):
    return {"without": ",".join({"campplus", "whisper"} - models.engines), "bundle": models.bundle.folder}


def run(*arguments, **settings):
    command = [VOXGATE, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=200)


class Service:
    """`voxgate serve NAME` on a free loopback port. It starts at once, and `address` waits for it."""

    def __init__(self, name, folder, **settings):
        self.log_file = Path(folder, f"{name}-{uuid.uuid4().hex[:6]}.log")
        settings = {"address": "127.0.0.1:0", "data_dir": Path(folder, "data"), "drain_seconds": 5} | settings
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [VOXGATE, "serve", name], env=environment(**settings), stdout=log, stderr=log
            )

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def address(self):
        def ready():
            found = re.search(r"is ready on (\S+)\n", self.log)
            assert found or self.process.poll() is None, self.log
            return found

        return wait_until(ready, 200)[1]

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
