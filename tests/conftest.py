import logging
import multiprocessing
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from serving import serve

from rl_suite.runtime.host.backend import import_tensorflow, limit_threads

TESTS = Path(__file__).parent
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["serving", "rl_suite.runtime.ps.server"]
)  # so TensorFlow is imported once, and not for each test

for name in [name for name in os.environ if name.startswith("WANDB_")]:
    del os.environ[name]
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["PYTHONPATH"] = os.pathsep.join([str(TESTS.parent), str(TESTS)])
import_tensorflow(convolutions=False)
limit_threads(1)
del os.environ["TF_ENABLE_ONEDNN_OPTS"]  # the launchers under test choose for themselves

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        usual = item.get_closest_marker("usually")
        if usual and not any(words in item.callspec.id for words in usual.args):
            item.add_marker(pytest.mark.thorough)


@pytest.fixture(autouse=True, scope="session")
def private_home():
    """No test sees the user's W&B login, or leaves anything in their home."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", home)
        for name in ("NETRC", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def real_servers(server_process):
    """The addresses of two servers, and a list for the stores that the test opens on them."""
    _, handles, opened = server_process
    return list(handles), opened


@pytest.fixture
def server_process():
    """The same servers: their process id, each one's handle by its address, and that list."""
    (ours, theirs), opened = FORKS.Pipe(), []
    servers = FORKS.Process(target=serve, args=[theirs])
    servers.start()
    theirs.close()
    try:
        yield servers.pid, ours.recv(), opened
    finally:
        for store in opened:  # closing a session takes minutes once its server is gone
            store.close()
        servers.kill()
        servers.join()


@pytest.fixture
def stand_in_starcraft(tmp_path, monkeypatch):
    """An SC2PATH with the stand-in for the game."""
    monkeypatch.syspath_prepend(TESTS / "starcraft")
    import stand_in_game

    folder = tmp_path / "Star Craft"
    stand_in_game.install(folder)
    monkeypatch.setenv("SC2PATH", str(folder))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(TESTS / "starcraft"), prepend=os.pathsep)
    return folder


@pytest.fixture(autouse=True)
def root_logger_as_it_was():
    """A sweep in this process lets Hydra configure it."""
    level = logging.root.level
    yield
    logging.root.setLevel(level)


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
