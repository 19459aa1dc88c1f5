import pytest

from qagym.serving.child import ChildService


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.peer)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QAGYM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def env_address():
    with ChildService("env_service") as service:
        yield service.address


@pytest.fixture(scope="session")
def grader_address():
    with ChildService("grader_service") as service:
        yield service.address
