import json
import stat

import pytest

from tests.deploy.logins import Alice
from tests.deploy.pods import Node
from tests.deploy.programs import ROOT, compose_config, output
from voxgate.client import Client
from voxgate.gateway.settings import WORKERS


def new_env_file(folder):
    output("make", "--file", ROOT / "deploy/deploy.mk", "--directory", folder, ".env")
    return folder / ".env"


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    result = compose_config(new_env_file(tmp_path_factory.mktemp("compose")))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def test_there_are_no_default_passwords(tmp_path):
    (tmp_path / "empty").touch()
    assert "run make up" in compose_config(tmp_path / "empty").stderr
    secrets = new_env_file(tmp_path).read_text()
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert new_env_file(tmp_path).read_text() == secrets
    (tmp_path / ".env").unlink()
    assert set(new_env_file(tmp_path).read_text().split()).isdisjoint(secrets.split())


def test_only_the_gateway_is_published_and_only_on_loopback(services):
    assert services.keys() == {"gateway", *WORKERS, "postgres", "redis"}
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())]
    assert published == [("gateway", "127.0.0.1")]


def test_its_commands_and_settings_serve_a_login(services, available, postgres, redis_url, dev, tmp_path):
    servers = {"VOXGATE_DATABASE_URL": postgres.new_database(), "VOXGATE_REDIS_URL": redis_url}
    with Node(tmp_path, available) as node:
        pods = {}
        for names in (WORKERS, ["gateway"]):
            for name in names:
                assert services[name].get("depends_on", {}).keys() <= {"postgres", *pods}
                variables = {
                    key: servers.get(key, value) for key, value in services[name]["environment"].items()
                }
                pods[name] = node.start(services[name]["command"], variables)
                node.publish(name, pods[name])
            for name in names:
                assert ":9090/readyz" in services[name]["healthcheck"]["test"][-1]
                pods[name].wait_for(9090, "/readyz")
        port, key = services["gateway"]["ports"][0]["target"], variables["VOXGATE_API_KEY"]
        with Client(f"{pods['gateway'].ip}:{port}", key) as client:
            assert Alice(dev, client).logs_in()
