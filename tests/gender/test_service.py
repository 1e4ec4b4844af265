import asyncio

import grpc
import numpy as np
import pytest

from tests.speaker.classic_voices import enrolment, recordings, reply, speakers, systems
from voxgate.gender.classifier import GenderClassifier
from voxgate.gender.service import GenderService
from voxgate.gender.settings import GenderSettings
from voxgate.internal.v1 import gender_pb2, gender_pb2_grpc
from voxgate.models.bands import write_ivector
from voxgate.runtime.errors import InvalidArgument


async def classify(service, ivectors):
    server = grpc.aio.server()
    gender_pb2_grpc.add_GenderServiceServicer_to_server(service, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        stub = gender_pb2_grpc.GenderServiceStub(channel)
        responses = [await stub.Classify(gender_pb2.ClassifyRequest(ivector=each)) for each in ivectors]
    await server.stop(None)
    return np.array([response.gender.male_log_odds for response in responses])


@pytest.mark.parametrize("kind", ["svm", "network"])
@pytest.mark.parametrize("telephone", [False, True])
def test_replies_and_enrolments_are_classified_over_grpc(dev, builtin, kind, telephone):
    ivectors, male = [], []
    for gender in "fm":
        for name in speakers(dev, gender, 4):
            own = [
                systems().prepare(*reply(each, telephone)).ivector()
                for each in recordings(dev, name, "probe")
            ]
            ivectors += [*own, systems().build(*enrolment(dev, name, telephone))[1]]
            male += [gender == "m"] * (len(own) + 1)
    log_odds = asyncio.run(classify(GenderService(builtin, GenderSettings(gender_classifier=kind)), ivectors))
    assert np.mean((log_odds > 0) != male) <= 0.1
    # Calibrated odds cost few bits: confident when right, and not when wrong.
    assert np.mean(np.logaddexp(0, np.where(male, -log_odds, log_odds))) / np.log(2) < 0.4


def test_the_two_classifiers_have_different_model_hashes(builtin):
    svm, network = (
        GenderService(builtin, GenderSettings(gender_classifier=kind)) for kind in ("svm", "network")
    )
    assert svm.voiceprint_models["gender"] != network.voiceprint_models["gender"]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\x07" + bytes(400),
        bytes(400),
        write_ivector("wide", np.ones(7)),
        write_ivector("wide", np.full(100, np.nan)),
    ],
    ids=["empty", "unknown band", "cut", "another size", "nan"],
)
def test_anything_but_an_ivector_is_refused(builtin, data):
    with pytest.raises(InvalidArgument, match="i-vector"):
        GenderClassifier(builtin.bundle, "svm").male_log_odds(data)
