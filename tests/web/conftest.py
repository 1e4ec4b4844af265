"""One `voxgate web --serve`, as `make run` starts it."""

import uuid

import pytest

from tests.processes import model_settings
from tests.recordings import DigitSpeaker
from tests.web.site import ANSWER, QUESTION, Site
from voxgate.client import Client


@pytest.fixture(scope="package")
def site(available, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("web"), "--serve", **model_settings(available)) as site:
        yield site


@pytest.fixture(scope="package")
def voxgate(site):
    with Client(site.gateway, site.key) as client:
        yield client


@pytest.fixture(scope="package")
def owner(dev):
    return DigitSpeaker(dev, "jackson")


@pytest.fixture
def name():
    return uuid.uuid4().hex[:8]


@pytest.fixture(scope="package")
def enroll(voxgate, owner):
    def enroll(name, question=QUESTION):
        return voxgate.enroll(name, *owner.enrollment()[:3], consent=True, questions={question: ANSWER}).id

    return enroll


@pytest.fixture(scope="package")
def regular(enroll):
    """An enrolled user, shared by the tests that leave them as they were."""
    return enroll("regular")
