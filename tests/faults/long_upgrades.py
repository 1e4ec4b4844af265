"""Workers and models replaced while people log in."""

import shutil
from zipfile import ZipFile

from tests.faults.traffic import announce, assert_decided_rightly, logins, summary
from tests.processes import run
from tests.servers import wait_until
from voxgate.gateway.settings import WORKERS
from voxgate.models.bundle import Bundle


def everyone_in(slot):
    return [(name, slot) for name in WORKERS]


def test_a_rolling_restart_of_all_workers_fails_no_login(cluster, population):
    with logins(cluster, population) as traffic:
        for name in WORKERS:
            for old, new in ((0, 1), (1, 0)):
                cluster.start((name, new))
                cluster.drain(name, old)
                traffic.wait_for(3)
    announce("rolling restart of all workers, twice", summary(traffic.report))
    assert not traffic.report.errors
    assert_decided_rightly(traffic.report)


def test_a_model_upgrade_fails_no_login(cluster, new_population, tmp_path):
    def voxgate(*arguments):
        result = run("models", *arguments, address=cluster.address, data_dir=cluster.folder / "data")
        assert result.returncode == 0, result.stderr
        return result.stdout

    # The same numbers under a new hash: every voiceprint of the papers' systems must be built again.
    bundle = Bundle(shutil.copytree(cluster.settings["bundle"], tmp_path / "bundle"))
    for part in ("ubm", "ivector", "gmm-pool", "gender"):
        with ZipFile(bundle.folder / f"{part}.npz", "a") as archive:
            archive.comment = b"the next version"
    with logins(cluster, new_population(24)) as traffic:
        cluster.start(*everyone_in(1), bundle=bundle.folder)
        (new,) = wait_until(lambda: [m for m in cluster.models() if m.served and not m.active])
        assert new.users_lacking >= 24
        voxgate("rebuild", new.version)
        voxgate("activate", new.version)
        traffic.wait_for(10)
        for replica in everyone_in(0):
            cluster.drain(*replica)
        voxgate("retire")
        traffic.wait_for(20)
    (model,) = cluster.models()
    assert (model.version, model.active, model.users_lacking) == (new.version, True, 0)
    cluster.settings["bundle"] = bundle.folder
    cluster.start(*everyone_in(0))
    for replica in everyone_in(1):
        cluster.drain(*replica)
    announce(f"model upgrade of {new.users_lacking} users", summary(traffic.report))
    assert not traffic.report.errors
    assert_decided_rightly(traffic.report)
