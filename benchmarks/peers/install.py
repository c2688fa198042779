"""Gives each peer a virtual environment of its own, under `benchmarks/.peers/`."""

import functools
import subprocess
import venv
from pathlib import Path

import ale_py

FOLDER = Path(__file__).resolve().parents[1] / ".peers"
TORCH = "torch==2.13.0"
PACKAGES = {
    "sb3": ["stable-baselines3~=2.9.0", "ale-py", "opencv-python-headless", "gymnasium[mujoco]"],
    "sbx": ["sbx-rl~=0.28.0", "gymnasium[mujoco]"],
    "sample_factory": ["sample-factory~=2.1.1", "gymnasium[atari]", "envpool", "numpy<2"],
    "rllib": ["ray[rllib]~=2.61.0", "ale-py", "opencv-python-headless"],
}


@functools.cache
def python_of(peer: str) -> Path:
    """Installs whatever is missing."""
    programs = FOLDER / peer / "bin"
    if not (programs / "pip").exists():
        venv.create(programs.parent, with_pip=True)
    _run(programs / "pip", "install", TORCH, *PACKAGES[peer])
    if peer == "sample_factory":  # its older ALE comes without games
        _run(programs / "ale-import-roms", Path(ale_py.__file__).with_name("roms"))
    return programs / "python"


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
