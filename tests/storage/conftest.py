import pytest


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    from tests.storage.server import serving

    with serving(tmp_path_factory.mktemp("aws")) as server:
        yield server
