import shutil
import subprocess

import pytest
import soxr

from tests.conftest import needs
from tests.examples.caller import EXAMPLES, ROOT, TRIES, call
from tests.recordings import RATE, pcm


@pytest.fixture(scope="module")
def log_in(variables, tmp_path_factory):
    """From a copy that holds the example and the public protos, and nothing else of Voxgate."""
    needs(shutil.which("npm"), "needs Node.js")
    root = tmp_path_factory.mktemp("node")
    shutil.copytree(ROOT / "protos/voxgate/v1", root / "protos/voxgate/v1")
    folder = shutil.copytree(
        EXAMPLES / "node", root / "examples/node", ignore=shutil.ignore_patterns("node_modules")
    )
    install = ["npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=folder, check=True)

    def encode(samples):
        return pcm(soxr.resample(samples, RATE, 16_000))

    def run(user, speaker):
        code, printed = call(["node", folder / "login.js", user], variables, speaker, encode)
        return code, printed[-1]

    return run


def test_it_accepts_the_owner_and_rejects_a_stranger(log_in, user, owner, stranger):
    assert (0, "OUTCOME_ACCEPT") in (log_in(user, owner) for _ in TRIES)
    assert log_in(user, stranger) == (1, "OUTCOME_REJECT")


def test_an_error_is_not_a_rejection(log_in, owner):
    code, said = log_in("nobody", owner)
    assert (code, said.partition(":")[0]) == (2, "USER_NOT_FOUND")


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (EXAMPLES / "node/package-lock.json").read_text()
