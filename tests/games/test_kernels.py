import errno
import importlib.util
from pathlib import Path

import numba
import pytest

from rl_suite.games import kernels

SOURCE = """
from rl_suite.games.kernels import kernel

@kernel("int64(int64)")
def double(number):
    return 2 * number
"""


@pytest.fixture(autouse=True)
def read_only_install(monkeypatch):
    """A file stands where each folder would be made, which stops root too."""
    Path("own_game.py").write_text(SOURCE)
    for name in ("__pycache__", "forbidden"):
        Path(name).touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    kernels._warn_once.cache_clear()


def compiled(monkeypatch, home):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(home).absolute()))  # for Numba's own choice
    monkeypatch.setattr(kernels.platformdirs, "user_cache_path", lambda _: Path(home).absolute())
    spec = importlib.util.spec_from_file_location("own_game", "own_game.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.double


def test_the_second_choice_of_folder_also_notices_changes(monkeypatch, caplog):
    assert compiled(monkeypatch, "home")(4) == 8
    assert list(Path("home").glob("kernels-*/*/*.nbc")) and not caplog.messages


@pytest.mark.parametrize("obstacle", ["no folder", "the user's folder", "a full disk"])
def test_a_game_compiles_where_nothing_can_be_stored(obstacle, monkeypatch, caplog):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if obstacle == "a full disk":
        monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", fail)
    elif obstacle == "the user's folder":
        monkeypatch.setattr(numba.config, "CACHE_DIR", "forbidden")
    home = "forbidden" if obstacle == "no folder" else "home"
    assert [compiled(monkeypatch, home)(number) for number in (4, 5)] == [8, 10]
    (warning,) = caplog.messages
    assert "NUMBA_CACHE_DIR" in warning
