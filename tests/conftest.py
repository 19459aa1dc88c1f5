import pytest

from qagym.serving.child import ChildService


@pytest.fixture(scope="session")
def env_address():
    with ChildService("env_service") as service:
        yield service.address


@pytest.fixture(scope="session")
def grader_address():
    with ChildService("grader_service") as service:
        yield service.address
