"""`make check-install`. It takes minutes, so its name keeps it out of `make test`."""

import shutil
import urllib.request

import pytest

from tests import processes
from tests.install.packages import ROOT, build_wheel, install
from tests.processes import Service, run
from tests.recordings import DigitSpeaker, wav
from tests.web.site import Site, reading


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_serves_enrols_and_verifies(source, full, dev, tmp_path, monkeypatch):
    """`git` installs the last commit, not the working tree."""
    requirement = build_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    programs = install(requirement, tmp_path / "environment")
    monkeypatch.setattr(processes, "VOXGATE", programs / "voxgate")
    monkeypatch.chdir(tmp_path)
    # With the checkpoints alone, the install has to convert them with its own dependencies.
    for name in ("campplus", "whisper-tiny"):
        shutil.copytree(full.folder / name, f"models/{name}", ignore=shutil.ignore_patterns("converted-*"))

    owner, stranger = DigitSpeaker(dev, "jackson"), DigitSpeaker(dev, "george")
    (tmp_path / "enrol.wav").write_bytes(wav(reading(owner, takes=6)))
    for speaker in (owner, stranger):
        (tmp_path / f"{speaker.name}.wav").write_bytes(wav(speaker.reply("9081726354")))

    with Service("all", tmp_path, models_dir="models") as service:
        gateway = {"address": service.address, "data_dir": "data"}
        assert "Running without" not in service.log
        enrolled = run("enroll", "alice", "enrol.wav", "--consent", **gateway)
        assert enrolled.returncode == 0, enrolled.stderr
        assert run("verify", "alice", "jackson.wav", **gateway).stdout == "ACCEPT\n"
        assert run("verify", "alice", "george.wav", **gateway).stdout == "REJECT\n"
        with Site(tmp_path, **gateway) as site, urllib.request.urlopen(f"{site.url}/static/page.js") as page:
            assert page.status == 200
    # It imports every command, and so finds a dependency that only development has.
    helped = run("--help")
    assert helped.returncode == 0, helped.stderr
    assert list(programs.parent.glob("lib/*/site-packages/voxgate/protos/voxgate/v1/users.proto"))
    shutil.rmtree(programs.parent)
