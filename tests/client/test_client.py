import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import free_port
from voxgate.client import ApiError, AsyncClient, Client, Decision, Level, Outcome, Problem
from voxgate.client.connection import Connection
from voxgate.v1 import audio_pb2, authentication_pb2

ROOT = Path(__file__).parents[2]


def test_only_an_accept_is_true():
    for outcome in Outcome:
        message = authentication_pb2.Decision(outcome=f"OUTCOME_{outcome}", level="LEVEL_STANDARD")
        assert bool(Decision.of(message)) == (outcome is Outcome.ACCEPT)


def test_the_enums_and_the_two_clients_stay_in_step():
    assert [f"LEVEL_{level.name}" for level in Level] == authentication_pb2.Level.keys()[1:]
    assert [f"AUDIO_PROBLEM_{problem.name}" for problem in Problem] == audio_pb2.AudioProblem.keys()[1:]
    blocking, asynchronous = (
        {name for name in vars(kind) if name[0] != "_"} for kind in (Client, AsyncClient)
    )
    assert blocking == asynchronous


@pytest.mark.parametrize(
    ("address", "plain"),
    [("localhost:1", True), ("[::1]:1", True), ("voxgate.example:1", False), ("127.0.0.1.example:1", False)],
)
def test_a_key_leaves_the_machine_only_over_tls(address, plain):
    assert (Connection.of(address, "key", None, None).credentials is None) == plain


def test_no_gateway_is_an_api_error():
    with Client(f"127.0.0.1:{free_port()}", "key") as client, pytest.raises(ApiError) as caught:
        client.user("alice")
    assert caught.value.reason == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("package", "root"), [("voxgate/v1", "clients/python"), ("voxgate/internal/v1", "services")]
)
def test_the_stubs_are_those_of_the_protos(package, root, tmp_path):
    protos = sorted((ROOT / "protos" / package).glob("*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}/protos", f"--python_out={tmp_path}"]
    subprocess.run([*protoc, *protos], check=True)
    for proto in protos:
        stub = f"{package}/{proto.stem}_pb2.py"
        assert (ROOT / root / stub).read_text() == (tmp_path / stub).read_text(), "run make protos"
