import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from loaders import DataError
from loaders.tokenizers import open_tokenizer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test ids. Gzip's hold the time, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The frameworks that tests import are a million lasting objects, which no collection need visit."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora. They are read in place, and tests that need them skip without."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BATCHLENS_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("Set BATCHLENS_TEST_DATA to the folder of real corpora.")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    """Keep the cache and saved reviews of a test run apart from the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATCHLENS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("BATCHLENS_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("BATCHLENS_DATA_ROOT", raising=False)
        yield


@pytest.fixture(autouse=True)
def _main_module(monkeypatch):
    """Streamlit makes its script `__main__`, which every process spawned by a later test would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def hub():
    """Gives back a model's name once its tokenizer is fetched. The test is skipped if that cannot be done."""

    def fetched(name):
        try:
            open_tokenizer(name, Path(__file__))
        except DataError as error:
            pytest.skip(str(error))
        return name

    return fetched
