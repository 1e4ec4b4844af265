"""Tenants, keys, scopes and request ids."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.gateway.site import USER, WRONG_ANSWER, Tenant, refused
from tests.recordings import wav
from voxgate.client import ApiError, Level
from voxgate.client.tokens import InvalidToken, verify_token
from voxgate.v1 import admin_pb2, authentication_pb2, operator_pb2, users_pb2

METHODS = [
    method
    for module in (users_pb2, authentication_pb2, admin_pb2, operator_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def reason_for_empty_request(client, method, metadata):
    invoke = client.channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")
    try:
        list(invoke(GetMessageClass(method.input_type)().SerializeToString(), metadata=metadata))
    except grpc.RpcError as failure:
        return ApiError.of(failure).reason
    return "OK"


def test_every_method_needs_a_key(tenant):
    for metadata in ((), (("authorization", "Bearer vxg_unknown"),)):
        assert {reason_for_empty_request(tenant.client, m, metadata) for m in METHODS} == {"API_KEY_INVALID"}


def test_each_scope_opens_only_its_own_methods(tenant):
    expected = {
        "diagnostics": "GetSigningKeys",
        "authenticate": "GetSigningKeys GetUser CreateChallenge Authenticate AuthenticateStream Verify "
        "VerifyStream GetDecision",
        "enroll": "GetSigningKeys GetUser Enroll EnrollStream SetQuestion ProvisionTotp OptOutUser",
        "admin": "GetSigningKeys GetUser GetDecision ListUsers DeleteQuestion UnlockUser ExportUser "
        "DeleteUser GetTenant UpdateTenant CreateKey ListKeys RotateKey RevokeKey RotateSigningKey "
        "ListAuditEvents",
    }
    for scope, names in expected.items():
        client = tenant.client_with(scope)
        reasons = {m.name: reason_for_empty_request(client, m, client.metadata) for m in METHODS}
        assert {name for name, reason in reasons.items() if reason != "SCOPE_MISSING"} == set(names.split())
        assert "INTERNAL" not in reasons.values()


def test_health_and_reflection_need_no_key(site):
    channel = site.operator.channel
    health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    services = ProtoReflectionDescriptorDatabase(channel).get_services()
    assert "voxgate.v1.AuthenticationService" in services
    assert not any("internal" in service for service in services)


def test_a_reject_tells_nothing_without_the_diagnostics_scope(enrolled, stranger):
    app = enrolled.client_with("authenticate")
    rejects = [enrolled.log_in(WRONG_ANSWER, client=app), enrolled.log_in(speaker=stranger, client=app)]
    told = [{k: v for k, v in vars(reject).items() if k not in ("id", "time")} for reject in rejects]
    assert told[0] == told[1]
    assert told[0]["diagnostics"] is told[0]["problem"] is None
    details = [{**event.details, "decision": ""} for event in enrolled.events()[:2]]
    assert details[0] == details[1]
    with refused("SCOPE_MISSING"):
        app.verify(USER, wav(enrolled.speaker.say("12345")), diagnostics=True)


def test_tenants_are_isolated(enrolled, stranger):
    other, challenge, decision = Tenant(enrolled.site, stranger), enrolled.challenge(), enrolled.log_in()
    with refused("USER_NOT_FOUND"):
        other.client.export(USER)
    other.enroll()
    with refused("CHALLENGE_NOT_FOUND"):
        other.client.authenticate(challenge.id, wav(*enrolled.replies(challenge)))
    with refused("NOT_FOUND"):
        other.client.decision(decision.id)
    with refused("NOT_FOUND"):
        other.client.call(admin_pb2.RevokeKeyRequest(key_id=enrolled.key.id), admin_pb2.ApiKey)
    with pytest.raises(InvalidToken, match="not signed"):
        verify_token(decision.token, other.client.signing_keys(), audience=enrolled.name)
    assert other.actions() == ["user.enrolled", "tenant.created"]
    other.set_policy(minimum_level=Level.HIGH.number)
    other.client.delete(USER)
    assert enrolled.client.challenge(USER).level == Level.STANDARD.number


def test_keys_rotate_with_a_grace_and_are_revoked_at_once(tenant):
    def rotate(key, grace):
        return tenant.client.call(
            admin_pb2.RotateKeyRequest(key_id=key.id, grace_seconds=grace), admin_pb2.ApiKey
        )

    def works(key):
        client = tenant.site.client(key.secret)
        return reason_for_empty_request(client, METHODS[2], client.metadata) != "API_KEY_INVALID"

    first = tenant.new_key("authenticate")
    second = rotate(first, 3600)
    third = rotate(second, 0)
    assert [works(key) for key in (first, second, third)] == [True, False, True]
    assert third.scopes == first.scopes
    tenant.client.call(admin_pb2.RevokeKeyRequest(key_id=first.id), admin_pb2.ApiKey)
    assert not works(first)
    listed = tenant.client.call(admin_pb2.ListKeysRequest(), admin_pb2.ListKeysResponse).keys
    assert [key.secret for key in listed] == [""] * 4
    with refused("UNSAFE_CHANGE"):
        tenant.client.call(admin_pb2.RevokeKeyRequest(key_id=tenant.key.id), admin_pb2.ApiKey)


def test_an_admin_cannot_become_the_operator(site):
    request = admin_pb2.CreateKeyRequest(name="admin", scopes=["SCOPE_ADMIN"])
    admin = site.client(site.operator.call(request, admin_pb2.ApiKey).secret)
    keys = admin.call(admin_pb2.ListKeysRequest(), admin_pb2.ListKeysResponse).keys
    operator = next(key.id for key in keys if admin_pb2.SCOPE_OPERATOR in key.scopes)
    grab = admin_pb2.CreateKeyRequest(name="mine", scopes=["SCOPE_OPERATOR"])
    for request in (
        grab,
        admin_pb2.RotateKeyRequest(key_id=operator),
        admin_pb2.RevokeKeyRequest(key_id=operator),
    ):
        with refused("SCOPE_MISSING"):
            admin.call(request, admin_pb2.ApiKey)


def test_a_key_is_rate_limited_alone(tenant):
    slow = tenant.client_with("admin", calls_per_second=1)
    for _ in range(10):
        slow.users()
    with refused("RATE_LIMITED", "RESOURCE_EXHAUSTED"):
        for _ in range(50):
            slow.users()
    assert not tenant.client.users().users


def test_a_retried_write_happens_once(tenant):
    assert tenant.enroll(request_id="a") == tenant.enroll(request_id="a")
    with ThreadPoolExecutor(8) as threads:
        uris = set(threads.map(lambda _: tenant.client.provision_totp(USER, request_id="b"), range(8)))
    assert len(uris) == 1
    assert tenant.client.challenge(USER, request_id="c") == tenant.client.challenge(USER, request_id="c")
    with refused("REQUEST_ID_REUSED", "ALREADY_EXISTS"):
        tenant.client.delete(USER, request_id="c")
    audio = wav(tenant.speaker.say("5307194826"))
    verified = tenant.client.verify(USER, audio, request_id="d")
    with refused("REQUEST_ID_REUSED"):
        tenant.client.verify(USER, audio, request_id="d")
    assert tenant.client.decision("d") == verified
    for _ in range(2):
        tenant.client.delete(USER, request_id="e")
    expected = ["user.deleted", "verification.decided", "totp.provisioned", "user.enrolled", "tenant.created"]
    assert tenant.actions() == expected
