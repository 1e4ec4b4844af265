import subprocess

from tests.examples.caller import EXAMPLES, ROOT, TRIES, call, mulaw
from tests.install.packages import install

ALLOWED = {
    "voxgate_client",
    "grpcio",
    "grpcio_status",
    "googleapis_common_protos",
    "protobuf",
    "typing_extensions",
}


def test_the_sdk_installs_without_the_server_and_logs_in(variables, user, owner, tmp_path):
    python = install(ROOT / "clients/python", tmp_path) / "python"
    assert {path.name.split("-")[0] for path in tmp_path.glob("lib/*/site-packages/*.dist-info")} <= ALLOWED
    server = subprocess.run([python, "-c", "import voxgate.gateway"], capture_output=True, text=True)
    assert "No module named 'voxgate.gateway'" in server.stderr
    assert any(
        call([python, EXAMPLES / "telephone.py", user], variables, owner, mulaw)[0] == 0 for _ in TRIES
    )
