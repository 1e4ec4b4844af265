"""The chart, installed in a real kube-apiserver on loopback. There is no kubelet, so no pod runs."""

import json
import os
import re
import secrets
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.deploy.programs import ROOT, attempt, of_kind, output, program, rendered
from tests.processes import VOXGATE
from tests.servers import free_port, wait_until

EVERYTHING = (
    "--set",
    "pools.next.tag=v2,monitoring.grafanaDashboard=true,settings.otlp_endpoint=http://otel:4317",
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Runs helm or kubectl against the server, in a namespace that admits only restricted pods."""
    folder, token = tmp_path_factory.mktemp("apiserver"), secrets.token_hex()
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    output("openssl", "ecparam", "-genkey", "-name", "prime256v1", "-noout", "-out", folder / "accounts.key")
    commands = {
        "etcd": f"""--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd}
            --advertise-client-urls={etcd} --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
            --initial-cluster=default={peer}""",
        "kube-apiserver": f"""--etcd-servers={etcd} --cert-dir=. --token-auth-file=tokens.csv
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --authorization-mode=RBAC
            --service-account-issuer=test --service-account-key-file=accounts.key
            --service-account-signing-key-file=accounts.key""",
    }
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "voice"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    path = f"{Path(VOXGATE).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(folder / "config")}
    with ExitStack() as stack, (folder / "log").open("w") as log:
        for name, flags in commands.items():
            process = subprocess.Popen([program(name), *flags.split()], cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)

        def ready():
            assert process.poll() is None, (folder / "log").read_text()
            started = (folder / "apiserver.crt").exists()
            return started and attempt("kubectl", "get", "--raw", "/readyz", env=env).returncode == 0

        def run(*command, **options):
            return output(*command, env=env, **options)

        wait_until(ready, 200)
        run("kubectl", "create", "namespace", "voice")
        run("kubectl", "label", "namespace", "voice", "pod-security.kubernetes.io/warn=restricted")
        yield run


def test_the_server_takes_every_object_without_a_warning(cluster):
    documents = {"apiVersion": "v1", "kind": "List", "items": rendered(*EVERYTHING)}
    flags = ("--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
    taken = cluster("kubectl", "create", *flags, input=json.dumps(documents))
    assert len(taken.splitlines()) == len(documents["items"])


def test_the_manuals_commands_install_and_swap_the_pools_and_keep_the_certificates(cluster, tmp_path):
    manual = (ROOT / "docs/deploying.md").read_text().replace("\\\n", "")
    create, install, read, upgrade = re.findall(r"^(?:kubectl|helm) [^#\n]*", manual, re.M)
    least, both_pools, new_pool = re.findall(r"```yaml\n(.*?)```", manual, re.S)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")

    def release(command, values):
        (tmp_path / "voxgate.yaml").write_text(values)
        # The migration hook would wait for a pod.
        cluster(*command.split(), "--no-hooks", cwd=tmp_path)
        items = json.loads(cluster("kubectl", "get", "deployments,secrets", "--output=json"))["items"]
        return set(of_kind(items, "Deployment")), of_kind(items, "Secret")["voxgate-mesh-tls"]["data"]

    cluster("bash", "-c", create)
    assert cluster("bash", "-c", read).startswith("vxg_")
    old, certificate = release(install, least)
    new = {name.replace("-main", "-next") for name in old}
    assert len(old) == 6
    assert release(upgrade, least + both_pools) == (old | new, certificate)
    assert release(upgrade, least + new_pool) == (new, certificate)
