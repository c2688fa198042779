import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import QUIET, job_for

from hydra_plugins.rl_suite_launchers import parallel
from rl_suite.errors import RunError
from rl_suite.runtime import job
from rl_suite.runtime.devices import choose_device
from rl_suite.runtime.host.resources import SHARE, usable_cores, usable_memory


def machine(root, cgroup, files):
    for name, text in {"proc/self/cgroup": cgroup, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        ("0::/job/step", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("4:cpu:/job", {"cpu/job/cpu.cfs_quota_us": "-1", "cpu/job/cpu.cfs_period_us": "10"}, 64),
        ("4:cpu:/job", {"cpu/job/cpu.cfs_quota_us": "80", "cpu/job/cpu.cfs_period_us": "10"}, 8),
    ],
)
def test_cores_follow_affinity_and_cgroups(tmp_path, monkeypatch, cgroup, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    assert usable_cores(machine(tmp_path, cgroup, files)) == cores


@pytest.mark.parametrize(("quota", "pinned"), [("max", {2, 3}), ("400000", set(range(8)))])
def test_a_sweep_s_job_is_pinned_only_to_cores_that_are_ours(quota, pinned, tmp_path, monkeypatch):
    affinity = [set(range(8))]
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: affinity[-1])
    monkeypatch.setattr(os, "sched_setaffinity", lambda pid, cores: affinity.append(cores))
    monkeypatch.setenv(SHARE, "")
    root = machine(tmp_path, "0::/", {"sys/fs/cgroup/cpu.max": f"{quota} 100000"})
    monkeypatch.setattr(parallel, "usable_cores", lambda: usable_cores(root))
    parallel.take_share({2, 3})
    assert (affinity[-1], usable_cores(root)) == (pinned, 2)


def test_memory_follows_the_cgroup(tmp_path):
    assert usable_memory(machine(tmp_path, "0::/a", {"sys/fs/cgroup/a/memory.max": "4096"})) == 4096


def test_workers_divide_the_cores(monkeypatch):
    monkeypatch.setattr(job, "usable_cores", lambda: 8)
    threads = [job_for("env=cartpole", f"cluster.workers={n}").threads for n in (1, 3, 16)]
    assert threads == [8, 2, 1]


# Three logical CPUs stand in for GPUs. They must be set up before TensorFlow first runs.
ON_LOGICAL_DEVICES = """
import tensorflow as tf
from harness import agent_for
from rl_suite.runtime.devices import choose_device

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
for setting, turn in [("auto", 0), ("gpu", 1), ("auto", 2), ("auto", 4), ("cpu", 1)]:
    with tf.device(choose_device(setting, turn, accelerator="CPU")):
        weights = agent_for("env=cartpole").weights["actor_critic"]
        print(*{variable.device[-5:] for variable in weights.variables})
"""


@pytest.mark.slow
def test_workers_take_the_devices_in_turn():
    done = subprocess.run(
        [sys.executable, "-c", ON_LOGICAL_DEVICES], capture_output=True, text=True
    )
    assert done.stdout.split() == ["CPU:0", "CPU:1", "CPU:2", "CPU:1", "CPU:0"], done.stderr


def test_without_an_accelerator_auto_is_the_cpu_and_gpu_is_an_error():
    assert choose_device("auto", 3, accelerator="TPU") == "/device:CPU:0"
    with pytest.raises(RunError, match="sees no GPU"):
        choose_device("gpu", 0, accelerator="TPU")


@pytest.mark.slow
def test_a_user_s_module_imports_tensorflow_in_silence(monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    Path("mine.py").write_text(
        "import sys, keras, probes\nkeras.ops.ones(1)\nprint('my own words', file=sys.stderr)"
    )
    overrides = ["env=gym", "env.id=mine:Dice-v0", "cluster=single", "total_steps=10", *QUIET]
    command = [
        sys.executable,
        "-c",
        f"import rl_suite; rl_suite.train({overrides})",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "my own words\n")


@pytest.mark.slow
def test_what_keras_was_kept_from_can_be_imported_afterwards():
    code = (
        "import gc, sys; from rl_suite.runtime.host.backend import import_tensorflow\n"
        "import_tensorflow(False, alone=True)\n"
        "assert gc.isenabled() and 'matplotlib' not in sys.modules\n"
        "import matplotlib"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
