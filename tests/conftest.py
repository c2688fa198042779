import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from rl_suite.runtime.backend import import_tensorflow, limit_threads

TESTS = Path(__file__).parent

for name in [name for name in os.environ if name.startswith("WANDB_")]:
    del os.environ[name]
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["PYTHONPATH"] = os.pathsep.join([str(TESTS.parent), str(TESTS)])
import_tensorflow(convolutions=False)
limit_threads(1)
del os.environ["TF_ENABLE_ONEDNN_OPTS"]  # the launchers under test choose for themselves

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_home():
    """No test sees the user's W&B login, or leaves anything in their home."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", home)
        for name in ("NETRC", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
