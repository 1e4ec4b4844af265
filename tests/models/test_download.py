import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from voxgate.models.catalog import Checkpoint, Download
from voxgate.models.download import ModelMissing, fetch
from voxgate.runtime.errors import SetupError

WEIGHTS = bytes(range(256)) * 1000


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = {"good": WEIGHTS, "cut": WEIGHTS[:999], "other": WEIGHTS[::-1]}.get(self.path.split("/")[1])
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()
        self.wfile.write(body or b"")


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def checkpoint(hub, kind):
    url = f"http://127.0.0.1:{hub.server_port}/{kind}/weights.pt"
    return Checkpoint("model", (Download(url, hashlib.sha256(WEIGHTS).hexdigest()),))


def test_a_file_is_downloaded_once_with_progress(hub, tmp_path, capsys):
    for _ in range(2):
        assert (fetch(checkpoint(hub, "good"), tmp_path) / "weights.pt").read_bytes() == WEIGHTS
    assert hub.requests == 1
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["cut", "absent"])
def test_a_failed_download_leaves_nothing_and_names_the_folder(hub, tmp_path, kind):
    with pytest.raises(ModelMissing, match=f"Put weights.pt in {tmp_path}"):
        fetch(checkpoint(hub, kind), tmp_path)
    assert not list((tmp_path / "model").iterdir())


def test_a_wrong_checksum_is_never_taken_for_a_missing_model(hub, tmp_path):
    with pytest.raises(SetupError, match="Wrong checksum") as caught:
        fetch(checkpoint(hub, "other"), tmp_path)
    assert not isinstance(caught.value, ModelMissing)
    assert not list((tmp_path / "model").iterdir())
    (tmp_path / "model/weights.pt").write_bytes(b"mine")
    with pytest.raises(SetupError, match="Wrong checksum"):
        fetch(checkpoint(hub, "good"), tmp_path)
    assert (tmp_path / "model/weights.pt").read_bytes() == b"mine"
