"""What an operator does: key rotation, model upgrades, backups and migrations."""

import shutil
import sqlite3
import subprocess
import threading
from contextlib import ExitStack, closing

import grpc
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.gateway.site import QUESTIONS, USER, Tenant, refused
from tests.processes import Service, run
from tests.recordings import wav
from voxgate.client import ApiError
from voxgate.gateway.settings import WORKERS
from voxgate.gateway.store import schema
from voxgate.gateway.store.sealing import new_master_key
from voxgate.internal.v1 import gender_pb2, gender_pb2_grpc
from voxgate.v1 import operator_pb2 as api
from voxgate.v1.operator_pb2_grpc import OperatorServiceStub


@pytest.fixture(scope="module")
def next_workers(available, tmp_path_factory):
    """Another model version, whose speaker models differ."""
    folder = tmp_path_factory.mktemp("next")
    bundle = shutil.copytree(available.bundle.folder, folder / "bundle")
    with (bundle / "ubm.npz").open("ab") as archive:
        archive.write(b"\0")
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(Service(name, folder, profile="builtin", bundle=bundle))
            for name in WORKERS
        }


def test_the_migrations_build_the_schema(site):
    with site.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_row_that_stays_locked_does_not_hold_a_call_for_ever(enrolled):
    if enrolled.site.settings["database_url"]:
        with enrolled.site.engine.begin() as tx, refused("UNAVAILABLE"):
            tx.execute(schema.users.select().where(schema.users.c.tenant == enrolled.name).with_for_update())
            enrolled.client.challenge(USER)
    assert enrolled.log_in()


def test_a_worker_refuses_any_other_model_version(workers):
    with grpc.insecure_channel(workers["gender"].address) as channel, pytest.raises(grpc.RpcError) as caught:
        gender_pb2_grpc.GenderServiceStub(channel).Classify(
            gender_pb2.ClassifyRequest(), metadata=[("voxgate-model", "0")]
        )
    assert ApiError.of(caught.value).reason == "MODEL_MISMATCH"


def test_master_key_rotation_then_backup_and_restore(new_site, owner, postgres):
    with new_site() as site:
        tenant, file = Tenant(site, owner), site.data / "master.keys"
        tenant.enroll(request_id="a")
        old, new = file.read_text(), new_master_key()
        file.write_text(f"{old}{new}\n")
        rotations = [
            site.operator.call(api.RotateMasterKeyRequest(), api.RotateMasterKeyResponse) for _ in range(2)
        ]
        assert [rotation.rewrapped for rotation in rotations] == [4, 0]
        assert tenant.log_in()

        restored = new_site()
        restored.data.mkdir()
        if url := site.settings["database_url"]:
            dump = subprocess.check_output([postgres.bin / "pg_dump", "--format=custom", url])
            into = [postgres.bin / "pg_restore", "--dbname", restored.settings["database_url"]]
            subprocess.run(into, input=dump, check=True)
        else:
            with closing(sqlite3.connect(site.data / "voxgate.db")) as live:
                live.execute("VACUUM INTO ?", [str(restored.data / "voxgate.db")])

    with_old_key = run("migrate", data_dir=restored.data, master_keys=old, **restored.settings)
    assert with_old_key.returncode == 2
    assert f"needs master key {rotations[0].master_key_id}" in with_old_key.stderr
    (restored.data / "master.keys").write_text(new)
    (restored.data / "api.key").write_text(
        run("keys", "recover", data_dir=restored.data, **restored.settings).stdout
    )
    with restored:
        tenant.site, tenant.client = restored, restored.client(tenant.key.secret)
        assert tenant.log_in().token
        assert tenant.client.export(USER).recordings[0].content == owner.enrollment()[0]
        assert len(restored.operator.call(api.ListTenantsRequest(), api.ListTenantsResponse).tenants) == 2


def test_a_model_upgrade_resumes_and_logins_work_throughout(new_site, next_workers, owner):
    site = new_site()
    for name, worker in next_workers.items():
        site.settings[f"{name}_address"] += f",{worker.address}"
    with site:
        keeping, declining, operator = Tenant(site, owner), Tenant(site, owner), site.operator
        declining.set_policy(keep_audio=False)
        models = operator.call(api.ListModelsRequest(), api.ListModelsResponse).models
        new, old = sorted(models, key=lambda model: len(model.engines))
        operator.call(api.ActivateModelRequest(version=old.version), api.Model)
        for tenant, name in [(keeping, USER), (keeping, "bob"), (keeping, "carol"), (declining, USER)]:
            tenant.enroll(name)

        def rebuild():
            request = api.RebuildVoiceprintsRequest(version=new.version)
            return OperatorServiceStub(operator.channel).RebuildVoiceprints(
                request, metadata=operator.metadata
            )

        def check(name=USER):
            return keeping.client.verify(
                name, wav(owner.say(next(iter(QUESTIONS.values())))), diagnostics=True
            )

        seen, done = [], threading.Event()

        def keep_checking():
            while not done.wait(0.2):
                seen.append(None)
                seen[-1] = check()

        checker = threading.Thread(target=keep_checking)
        checker.start()
        try:
            interrupted = rebuild()
            assert next(counts for counts in interrupted if counts.rebuilt).total == 4
            interrupted.cancel()
            *_, resumed = rebuild()
            assert resumed.total < 4
            assert (resumed.rebuilt, resumed.stranded) == (resumed.total - 1, 1)
            assert check().diagnostics.model_version == old.version
            keeping.enroll("dave")
            with refused("UNSAFE_CHANGE"):
                operator.call(api.ActivateModelRequest(version=new.version), api.Model)
            operator.call(api.ActivateModelRequest(version=new.version, force=True), api.Model)
            assert operator.call(api.RetireModelsRequest(), api.RetireModelsResponse).erased
            late = check("dave")
        finally:
            done.set()
            checker.join()
        assert seen
        assert all(seen)
        assert (late.accepted, late.diagnostics.model_version) == (True, new.version)
        with refused("REENROLLMENT_REQUIRED", "FAILED_PRECONDITION"):
            declining.log_in()
        declining.enroll(replace=True)
        assert declining.client.verify(USER, wav(owner.say("5307194826")))
