"""TLS to callers, and mutual TLS between the services."""

from contextlib import ExitStack, contextmanager

import grpc
import pytest
import trustme

from tests.gateway.site import Tenant, refused
from tests.processes import Service, model_settings, run
from voxgate.client import Client
from voxgate.gateway.settings import WORKERS
from voxgate.internal.v1 import worker_pb2, worker_pb2_grpc


def issue(authority, folder, prefix):
    certificate = authority.issue_cert("localhost")
    files = {f"{prefix}_cert": certificate.cert_chain_pems[0], f"{prefix}_key": certificate.private_key_pem}
    for name, pem in (files | {f"{prefix}_ca": authority.cert_pem}).items():
        pem.write_to_path(folder / name)
    return {name: folder / name for name in files}


@contextmanager
def meshed_workers(folder, settings):
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Service(name, folder, **settings)) for name in WORKERS}
        yield {f"{name}_address": w.address.replace("127.0.0.1", "localhost") for name, w in workers.items()}


def test_a_login_over_tls_with_workers_behind_mutual_tls(site, owner, available, tmp_path):
    public, mesh = trustme.CA(), trustme.CA()
    mesh_files = issue(mesh, tmp_path, "mesh") | {"mesh_ca": tmp_path / "mesh_ca"}
    tenant = Tenant(site, owner)
    tenant.enroll()
    with meshed_workers(tmp_path, model_settings(available) | mesh_files) as addresses:
        with site.start(**addresses, **mesh_files, **issue(public, tmp_path, "tls")) as gateway:
            address = gateway.address.replace("127.0.0.1", "localhost")
            with Client(address, tenant.key.secret, ca=tmp_path / "tls_ca") as client:
                assert tenant.log_in(client=client)
            for options in ({"insecure": True}, {"ca": tmp_path / "mesh_ca"}):
                with Client(address, tenant.key.secret, **options) as client, refused("UNAVAILABLE"):
                    client.user("alice")

        def describe(authority=None):
            own = authority and authority.issue_cert("localhost")
            pems = (own.private_key_pem.bytes(), own.cert_chain_pems[0].bytes()) if own else ()
            credentials = grpc.ssl_channel_credentials(mesh.cert_pem.bytes(), *pems)
            with grpc.secure_channel(addresses["speaker_address"], credentials) as channel:
                return worker_pb2_grpc.WorkerServiceStub(channel).Describe(
                    worker_pb2.DescribeRequest(), timeout=20
                )

        assert describe(mesh).model_version == available.version
        for outsider in (None, public):
            with pytest.raises(grpc.RpcError):
                describe(outsider)


def test_plain_text_beyond_loopback_takes_a_setting(site):
    result = run("serve", "gateway", address="0.0.0.0:0", data_dir=site.data, **site.settings)
    assert result.returncode == 2
    assert "VOXGATE_ALLOW_INSECURE" in result.stderr
