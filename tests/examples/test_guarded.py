import subprocess
import sys
import time

import grpc
import pytest

from tests.examples.caller import EXAMPLES, TRIES, reply_to
from tests.recordings import wav
from voxgate.v1.admin_pb2 import RotateSigningKeyRequest
from voxgate.v1.authentication_pb2 import GetSigningKeysResponse


@pytest.fixture(scope="module")
def pay(variables):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES / "guarded")
        messages, services = grpc.protos_and_services("bank.proto")
    command = [sys.executable, EXAMPLES / "guarded/bank.py", "127.0.0.1:0"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as bank:

        def pay(token, cents=2500):
            """The payer, or the refusal's code."""
            metadata = [("authorization", f"Bearer {token}")] if token else []
            try:
                request = messages.PayRequest(payee="bob", cents=cents)
                return services.BankStub(channel).Pay(request, metadata=metadata, timeout=60).payer
            except grpc.RpcError as refusal:
                return refusal.code().name

        try:
            with grpc.insecure_channel(f"127.0.0.1:{bank.stdout.readline().split()[-1]}") as channel:
                yield pay
        finally:
            bank.kill()


@pytest.fixture
def token_for(voxgate, user, owner):
    def log_in(audience):
        challenge = voxgate.challenge(user, audience=audience, transaction_id="pay 2500 to bob")
        return voxgate.authenticate(challenge.id, wav(reply_to(challenge.rounds[0].prompt, owner))).token

    return lambda audience: next(filter(None, (log_in(audience) for _ in TRIES)))


def test_a_token_pays_once_for_its_own_payment_at_its_own_service(pay, token_for, user):
    token, elsewhere = token_for("bank"), token_for("shop")
    forged = f"{token.rpartition('.')[0]}.{elsewhere.rpartition('.')[2]}"
    assert {pay(None), pay("nonsense"), pay(forged), pay(elsewhere), pay(token, 9999)} == {"UNAUTHENTICATED"}
    assert pay(token) == user
    assert pay(token) == "UNAUTHENTICATED"


def test_it_follows_a_rotation_of_the_signing_key(pay, token_for, voxgate, user):
    assert pay(None) == "UNAUTHENTICATED"
    voxgate.call(RotateSigningKeyRequest(), GetSigningKeysResponse)
    time.sleep(1)
    assert pay(token_for("bank")) == user
