from base64 import b64decode

import grpc
import pytest

from tests.deploy.logins import Alice
from tests.deploy.pods import Node
from tests.deploy.programs import CHART, REQUIRED, attempt, of_kind, output, rendered
from tests.deploy.telemetry import http_get, total
from tests.servers import wait_until
from voxgate.cli.settings import AllSettings
from voxgate.client import Client
from voxgate.gateway.settings import WORKERS
from voxgate.gateway.store.sealing import new_master_key
from voxgate.internal.v1 import worker_pb2, worker_pb2_grpc

API_KEY = "a key that only this test knows"


@pytest.fixture(scope="module")
def chart():
    return rendered()


def selected(workload, labels):
    return labels.items() <= workload["spec"]["template"]["metadata"]["labels"].items()


def variables_of(workload):
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    return {variable["name"]: variable.get("value") for variable in container["env"]}


def test_helm_lint():
    output("helm", "lint", "--strict", CHART, *REQUIRED)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (REQUIRED[:2], "Set `secret`"),
        (REQUIRED[2:], "Set `image.repository`"),
        ((*REQUIRED, "--set", "services.speakers.minReplicas=3"), "speakers"),
    ],
)
def test_missing_and_misspelt_values_are_refused(options, complaint):
    assert complaint in attempt("helm", "template", CHART, *options).stderr


def test_each_service_has_all_of_its_parts(chart):
    deployments = of_kind(chart, "Deployment")
    assert len(deployments) == 6
    scaled = {
        each["spec"]["scaleTargetRef"]["name"] for each in of_kind(chart, "HorizontalPodAutoscaler").values()
    }
    assert scaled == deployments.keys()
    selectors = {
        "budget": [
            each["spec"]["selector"]["matchLabels"] for each in of_kind(chart, "PodDisruptionBudget").values()
        ],
        "policy": [
            each["spec"]["podSelector"]["matchLabels"] for each in of_kind(chart, "NetworkPolicy").values()
        ],
        "headless": [
            each["spec"]["selector"]
            for each in of_kind(chart, "Service").values()
            if "clusterIP" in each["spec"]
        ],
    }
    for name, deployment in deployments.items():
        for part, of_part in selectors.items():
            assert sum(selected(deployment, labels) for labels in of_part) == 1, (name, part)
        assert {key.removeprefix("VOXGATE_").lower() for key in variables_of(deployment)} <= set(
            AllSettings.model_fields
        )
        assert ("VOXGATE_DATABASE_URL" in variables_of(deployment)) == (name == "voxgate-gateway")


def test_no_callers_means_nobody_and_not_everybody():
    closed = rendered("--set-json", "networkPolicy.callers=[]", "--set-json", "networkPolicy.scrapers=[]")
    assert not of_kind(closed, "NetworkPolicy")["voxgate-gateway"]["spec"]["ingress"]


def test_a_second_pool_shares_the_names_and_has_its_own_settings():
    values = (
        "pools.next.tag=v2,pools.next.settings.whisper_size=base,services.speaker.settings.max_calls=2000000"
    )
    chart = rendered("--set", values)
    deployments = of_kind(chart, "Deployment")
    old, new = deployments["voxgate-speaker-main"], deployments["voxgate-speaker-next"]
    selector = of_kind(chart, "Service")["voxgate-speaker"]["spec"]["selector"]
    assert selected(old, selector) and selected(new, selector)
    assert variables_of(new) == variables_of(old) | {"VOXGATE_WHISPER_SIZE": "base"}
    assert variables_of(old)["VOXGATE_MAX_CALLS"] == "2000000"
    assert "VOXGATE_MAX_CALLS" not in variables_of(deployments["voxgate-fusion-next"])
    assert new["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":v2")


class Kubelet:
    """Starts a workload's pod as its template says."""

    def __init__(self, node, chart, secret):
        self._node, self._services = node, of_kind(chart, "Service")
        self.secrets = {"voxgate-secrets": {key: value.encode() for key, value in secret.items()}} | {
            name: {key: b64decode(value) for key, value in each["data"].items()}
            for name, each in of_kind(chart, "Secret").items()
        }

    def start(self, workload):
        spec = workload["spec"]["template"]["spec"]
        (container,) = spec["containers"]
        volumes = {volume["name"]: volume["secret"] for volume in spec["volumes"] if "secret" in volume}
        files = {
            f"{mount['mountPath']}/{path}": content
            for mount in container["volumeMounts"]
            if mount["name"] in volumes
            for path, content in self._files(volumes[mount["name"]]).items()
        }
        variables = {variable["name"]: self._value(variable) for variable in container["env"]}
        return self._node.start(container["args"], variables, files)

    def admit(self, workload, pod):
        """Runs its probes, then lists it under the names of its Services."""
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            pod.wait_for(ports[container[probe]["httpGet"]["port"]], container[probe]["httpGet"]["path"])
        for name, service in self._services.items():
            if selected(workload, service["spec"]["selector"]):
                self._node.publish(f"{name}.voice.svc", pod)

    def _files(self, volume):
        secret = self.secrets[volume["secretName"]]
        return (
            {item["path"]: secret[item["key"]] for item in volume["items"]} if "items" in volume else secret
        )

    def _value(self, variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        return self.secrets[source["name"]][source["key"]].decode()


def dial(pod, name, authority):
    options = [("grpc.default_authority", f"{name}.voice.svc")]
    return grpc.secure_channel(f"{pod.ip}:50051", grpc.ssl_channel_credentials(authority), options)


def test_its_commands_and_settings_serve_a_login(chart, available, postgres, redis_url, dev, tmp_path):
    secret = {
        "database-url": postgres.new_database(),
        "redis-url": redis_url,
        "master-keys": new_master_key(),
        "api-key": API_KEY,
    }
    deployments = of_kind(chart, "Deployment")
    with Node(tmp_path, available) as node, Client(api_key=API_KEY) as client:
        kubelet = Kubelet(node, chart, secret)
        migration = kubelet.start(of_kind(chart, "Job")["voxgate-migrate"])
        assert migration.process.wait(200) == 0, migration.log_file.read_text()
        pods = {name: kubelet.start(deployment) for name, deployment in deployments.items()}
        for name, pod in pods.items():
            kubelet.admit(deployments[name], pod)
        authority = kubelet.secrets["voxgate-gateway-tls"]["ca.crt"]
        client.channel = dial(pods["voxgate-gateway"], "voxgate-gateway", authority)
        alice = Alice(dev, client)
        assert alice.logs_in()

        for name in WORKERS:
            authority = kubelet.secrets["voxgate-mesh-tls"]["ca.crt"]
            uncertified = dial(pods[f"voxgate-{name}-main"], f"voxgate-{name}", authority)
            with uncertified, pytest.raises(grpc.RpcError):
                worker_pb2_grpc.WorkerServiceStub(uncertified).Describe(worker_pb2.DescribeRequest(), 30)

        newcomer = kubelet.start(deployments["voxgate-gender-main"])
        kubelet.admit(deployments["voxgate-gender-main"], newcomer)

        def newcomer_is_called(method):
            return total(http_get(f"http://{newcomer.ip}:9090/metrics"), "voxgate_calls_total", method=method)

        wait_until(lambda: newcomer_is_called("Describe"), 30)
        wait_until(lambda: alice.logs_in() and newcomer_is_called("Classify"), 100)
