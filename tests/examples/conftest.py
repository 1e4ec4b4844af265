"""One `voxgate serve` for all the examples. Each test has a user of its own."""

import uuid

import pytest

from tests.examples.caller import ANSWER, QUESTION
from tests.processes import Service, environment, model_settings
from tests.recordings import DigitSpeaker
from voxgate.client import Client


@pytest.fixture(scope="package")
def variables(available, tmp_path_factory):
    """The environment in which an example finds the gateway."""
    key, folder = uuid.uuid4().hex, tmp_path_factory.mktemp("examples")
    with Service("all", folder, api_key=key, **model_settings(available)) as service:
        yield environment(address=service.address, api_key=key)


@pytest.fixture(scope="package")
def voxgate(variables):
    with Client(variables["VOXGATE_ADDRESS"], variables["VOXGATE_API_KEY"]) as client:
        yield client


@pytest.fixture(scope="package")
def owner(dev):
    return DigitSpeaker(dev, "jackson")


@pytest.fixture(scope="package")
def stranger(dev):
    return DigitSpeaker(dev, "george")


@pytest.fixture
def user(voxgate, owner):
    return voxgate.enroll(
        uuid.uuid4().hex, *owner.enrollment(), consent=True, questions={QUESTION: ANSWER}
    ).id
