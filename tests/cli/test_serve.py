"""Starting up: models that are missing, bad settings, and the demo."""

import re
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.main import get_command

from tests.processes import Service, model_settings, run
from tests.servers import free_port
from voxgate.cli.main import build
from voxgate.client import ApiError, Client
from voxgate.models.bundle import BUILTIN
from voxgate.v1 import operator_pb2


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Whisper alone is wanted, from a hub that does not answer."""
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    return {"models_dir": tmp_path / "models", "data_dir": tmp_path / "data", "without": "campplus"}


def active_engines(service, data_dir):
    with Client(service.address, (data_dir / "api.key").read_text()) as client:
        (model,) = client.call(operator_pb2.ListModelsRequest(), operator_pb2.ListModelsResponse).models
        with pytest.raises(ApiError, match="USER_NOT_FOUND"):
            client.challenge("nobody")
    assert model.active
    assert model.served
    return list(model.engines)


def test_an_empty_database_starts_without_a_model_and_a_used_one_does_not(offline, available, tmp_path):
    with Service("all", tmp_path, **offline) as service:
        assert active_engines(service, offline["data_dir"]) == []
        assert service.log.count(f"in {tmp_path}/models/whisper-tiny") == 1
        assert service.stop() == 0
    assert {file.stat().st_mode & 0o077 for file in offline["data_dir"].iterdir()} == {0}

    with Service("all", tmp_path, **offline | {"models_dir": available.folder}) as service:
        assert active_engines(service, offline["data_dir"]) == ["whisper"]
    refused = run("serve", address="127.0.0.1:0", **offline)
    assert refused.returncode == 2
    assert "served with whisper" in refused.stderr


def test_a_single_service_or_a_wrong_checksum_always_stops_the_start(offline):
    alone = run("serve", "keyword", address="127.0.0.1:0", **offline)
    assert (alone.returncode, "Could not download" in alone.stderr) == (2, True)
    (offline["models_dir"] / "whisper-tiny/config.json").write_text("{}")
    damaged = run("serve", address="127.0.0.1:0", **offline)
    assert (damaged.returncode, "Wrong checksum" in damaged.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--profile", "tiny"], "VOXGATE_PROFILE"),
        (["--address", "0.0.0.0:0"], "VOXGATE_ALLOW_INSECURE"),
        (["gender", "--address", "0.0.0.0:0"], "VOXGATE_MESH_CERT"),
        (["--database-url", "postgresql:///db?host=/nowhere&password=secret"], "Cannot use the database"),
        (["--database-url", "mysql://user:secret@127.0.0.1/db"], "postgresql://"),
    ],
)
def test_a_bad_setting_is_named(flags, complaint, tmp_path):
    result = run("serve", *flags, data_dir=tmp_path, profile="builtin")
    assert result.returncode == 2
    assert complaint in result.stderr
    assert "secret" not in result.stderr


def test_the_demo(available):
    result = run("demo", **model_settings(available))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "synthetic" in result.stdout
    assert re.findall("ACCEPT|REJECT", result.stdout)[-4:] == ["ACCEPT", "REJECT", "REJECT", "REJECT"]


def test_a_gateway_that_is_not_running_is_explained():
    result = run("users", "list", address=f"127.0.0.1:{free_port()}", api_key="key")
    assert result.returncode == 2
    assert "Is `voxgate serve` running?" in result.stderr


def test_every_command_is_found_alone_and_explains_itself():
    def explained(command):
        inner = getattr(command, "commands", {}).values()
        return command.help and all(each.help for each in command.params) and all(map(explained, inner))

    whole = get_command(build()).commands
    for name, command in whole.items():
        assert explained(command), name
        assert {name} <= get_command(build(name)).commands.keys() < whole.keys()
    assert run("--version").stdout == f"{version('voxgate')}\n"


def test_client_commands_load_no_server_library():
    code = "import sys; from voxgate.cli.main import build; build('verify'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "grpc" in loaded
    assert not {"numpy", "pydantic", "sqlalchemy"} & set(loaded)


def test_the_bundle_is_within_its_size():
    assert sum(file.stat().st_size for file in BUILTIN.iterdir()) <= 20e6
