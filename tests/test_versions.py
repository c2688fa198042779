"""Which Pythons and which versions of our dependencies an installation accepts."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
REQUIRED = [Requirement(r) for group in (PROJECT["dependencies"], *EXTRAS.values()) for r in group]

# Stand-ins for other machines: this Python, made to describe itself otherwise.
UNSUPPORTED = {
    "this is 3.14": "sys.version_info = (3, 14, 0)",
    "this is 3.10": "sys.version_info = (3, 10, 9)",
    "Intel macOS": "platform.system, platform.machine = lambda: 'Darwin', lambda: 'x86_64'",
    "Linux on ppc64le": "platform.machine = lambda: 'ppc64le'",
    "has glibc 2.17": "platform.libc_ver = lambda: ('glibc', '2.17')",
    "another C library": "platform.libc_ver = lambda: ('', '')",
    "free-threaded": "sysconfig.get_config_var = lambda name: 1",
}


def stand_in_python(name, disguise):
    """It runs scripts, and only leaves word when it is asked to make an environment."""
    code = f"import platform, runpy, sys, sysconfig; {disguise}; runpy.run_path(sys.argv[1])"
    Path(name).write_text(
        f'#!/bin/sh\nif [ "$1" = -m ]; then echo {name} > chosen; exit 9; fi\n'
        f'exec "{sys.executable}" -c "{code}" "$@"\n'
    )
    Path(name).chmod(0o755)


def set_up(**variables):
    shutil.copytree(ROOT / "launch", "launch")
    for name in ("pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, name)
    variables["PATH"] = f"{Path.cwd()}:{os.defpath}"
    return subprocess.run(["launch/setup"], env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("cause", UNSUPPORTED)
def test_set_up_refuses_a_python_without_wheels_before_it_installs(cause):
    stand_in_python("mine", UNSUPPORTED[cause])
    done = set_up(PYTHON="mine")
    assert (done.returncode, Path("chosen").exists()) == (2, False) and cause in done.stderr


def test_set_up_passes_over_a_default_python_that_is_too_new():
    stand_in_python("python3", UNSUPPORTED["this is 3.14"])
    stand_in_python("python3.13", "pass")
    set_up()
    assert Path("chosen").read_text() == "python3.13\n"


@pytest.mark.parametrize(
    "name", ["tensorflow", "hydra-core", "wandb", "pysc2", "protobuf", "hydra-submitit-launcher"]
)
def test_a_package_whose_private_parts_we_use_has_an_upper_bound(name):
    ours = [each for each in REQUIRED if each.name == name]
    assert ours and not any("999" in each.specifier for each in ours)


def test_the_pinned_versions_are_within_the_bounds():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = [line.split()[0].split("==") for line in lines if not line.startswith("#")]
    pairs = [(each, version) for each in REQUIRED for name, version in pins if name == each.name]
    assert len(pairs) > 30 and [p for p in pairs if p[1] not in p[0].specifier] == []


@pytest.mark.parametrize("python", ["3.11.0", "3.12.0", "3.13.0"])
def test_the_pins_accept_the_first_release_of_each_python(python):
    """Debian 12 has 3.11.2, for one. Only an installed version can say what it accepts."""
    installed = {(canonicalize_name(d.name), d.version): d.metadata for d in distributions()}
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    accepts = {}
    for pin in (Requirement(line) for line in lines if not line.startswith("#")):
        key = pin.name, str(pin.specifier).removeprefix("==")
        applies = not pin.marker or pin.marker.evaluate({"python_full_version": python})
        if applies and key in installed:
            accepts[key] = python in SpecifierSet(installed[key].get("Requires-Python", ""))
    assert accepts and [key for key, accepted in accepts.items() if not accepted] == []


def test_the_extra_gpu_brings_cuda_and_only_when_it_is_named():
    assert Requirement(EXTRAS["gpu"][0]).extras == {"and-cuda"}
    assert "gpu" not in Requirement(EXTRAS["all"][0]).extras
