import pytest

from voxgate.keyword.checker import TextChecker


@pytest.fixture(scope="session")
def checker(available):
    return TextChecker(available)
