"""`voxgate web` as a process, and what its tests say to it."""

import io
import re
import subprocess
import uuid

import numpy as np
import soundfile

from tests import processes
from tests.processes import Service, environment
from tests.servers import wait_until

QUESTION, ANSWER = "What is your member number?", "53071"


class Site(Service):
    def __init__(self, folder, *flags, **settings):
        self.log_file, self.data = folder / f"web-{uuid.uuid4().hex[:6]}.log", folder / "data"
        settings = {"address": "127.0.0.1:0", "data_dir": self.data, "drain_seconds": 1} | settings
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [processes.VOXGATE, "web", "--port=0", *flags],
                env=environment(**settings),
                stdout=log,
                stderr=log,
            )

    @property
    def url(self):
        return self._printed("The page is ready on")

    @property
    def gateway(self):
        return self._printed("Voxgate is listening on")

    @property
    def key(self):
        assert self.url
        return (self.data / "api.key").read_text().strip()

    def _printed(self, words):
        def find():
            found = re.search(rf"{words} (\S+)\n", self.log)
            assert found or self.process.poll() is None, self.log
            return found

        return wait_until(find, 200)[1]


def reading(speaker, takes):
    """Enrolment speech as one run of samples, about 5 s a take."""
    files = speaker.enrollment()[:takes]
    return np.concatenate([soundfile.read(io.BytesIO(file), dtype="float32")[0] for file in files])
