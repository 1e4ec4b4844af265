import json
import shutil
import subprocess

import pytest

from tests.conftest import needs
from tests.examples.caller import ANSWER, EXAMPLES, QUESTION, TRIES, reply_to
from tests.recordings import wav
from tests.web.site import reading


@pytest.fixture
def script(variables):
    needs(shutil.which("grpcurl") and shutil.which("jq"), "needs grpcurl and jq")
    return lambda *arguments: subprocess.run(
        [EXAMPLES / "grpcurl.sh", *arguments], env=variables, capture_output=True, text=True
    )


def test_it_enrols_accepts_the_owner_and_rejects_a_stranger(script, owner, stranger, tmp_path):
    name, file = 'a "quoted" $name', tmp_path / "some speech.wav"
    file.write_bytes(wav(reading(owner, takes=6)))
    assert json.loads(script("enroll", name, file, QUESTION, ANSWER).stdout)["id"] == name

    def log_in(speaker):
        challenge = json.loads(script("challenge", name).stdout)
        file.write_bytes(wav(reply_to(challenge["rounds"][0]["prompt"], speaker)))
        done = script("respond", challenge["id"], file)
        return done.returncode, json.loads(done.stdout)["outcome"]

    assert (0, "OUTCOME_ACCEPT") in (log_in(owner) for _ in TRIES)
    assert log_in(stranger) == (1, "OUTCOME_REJECT")


def test_an_error_shows_its_reason(script):
    done = script("challenge", "nobody")
    assert done.returncode != 0
    assert "USER_NOT_FOUND" in done.stderr
