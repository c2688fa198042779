"""What is said and done about GPUs. There is no real one: cards and their driver are stand-ins."""

import contextlib
import os
import platform
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
from harness import ENDLESS, job_for, launcher, probe, train, wait_for
from tensorflow.python.framework.config import is_op_determinism_enabled

from rl_suite.cli import doctor
from rl_suite.errors import Refusal
from rl_suite.runs.directory import Run
from rl_suite.runtime.devices import announce_devices, deal_turns
from rl_suite.runtime.host import gpus
from rl_suite.runtime.job import Task
from rl_suite.runtime.roles import single

HOLD_A_TURN = """
from rl_suite.runtime.host.gpus import job_turn
with job_turn("auto") as turn:
    print(turn, flush=True)
    input()
"""

# Three cards that compute on the CPU. A process leaves word of the one that it opens.
STAND_IN_CARDS = """
import pathlib, sys, types
if "rl_suite.runtime.host.zygote" in sys.orig_argv:
    import tensorflow as tf
    cards = [types.SimpleNamespace(number=number, device_type="") for number in range(3)]
    tf.config.list_physical_devices = lambda kind: cards
    tf.config.set_visible_devices = lambda card, kind: pathlib.Path(f"card-{card.number}").touch()
    tf.config.list_logical_devices = lambda kind: [types.SimpleNamespace(name="/CPU:0")]
"""


@pytest.fixture(autouse=True)
def bare_host(monkeypatch):
    """No card, no driver, and turns that no other test shares."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"GPU-{secrets.token_hex(4)}")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.setattr(gpus, "PCI_DEVICES", Path("pci"))
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(gpus, "_LIBRARIES", ("absent",))


def plug_in(says=None, status=0):
    Path("pci/0").mkdir(parents=True)
    Path("pci/0/vendor").write_text("0x10de\n")
    Path("pci/0/class").write_text("0x030200\n")
    if says:
        Path("nvidia-smi").write_text(f"#!/bin/sh\necho '{says}'\nexit {status}\n")
        Path("nvidia-smi").chmod(0o755)


@pytest.mark.parametrize(
    ("says", "status", "fix"),
    [
        (None, 0, "(there is no nvidia-smi). Install NVIDIA's driver"),
        ("No devices were found", 6, "says: No devices were found"),
        ("NVIDIA A100", 0, "NVIDIA A100, but the CUDA libraries are not installed"),
    ],
)
def test_doctor_says_why_a_card_cannot_be_used(says, status, fix, monkeypatch):
    monkeypatch.setattr(doctor, "_tensorflow", lambda: ["2", "0"])
    with pytest.raises(Refusal, match="has no NVIDIA card"):
        doctor.CHECKS["GPU"]()
    plug_in(says, status)
    with pytest.raises(Refusal) as refused:
        doctor.CHECKS["GPU"]()
    assert fix in str(refused.value)


def test_a_card_with_its_libraries_may_be_hidden_or_have_an_old_driver(monkeypatch):
    plug_in("NVIDIA A100")
    monkeypatch.setattr(gpus, "_LIBRARIES", ())
    assert "Update the driver" in gpus.why_unseen()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert "CUDA_VISIBLE_DEVICES=-1 hides it" in gpus.why_unseen()


@pytest.mark.parametrize("trial", ["", "raise SystemExit('No DNN support')"])
def test_doctor_tries_a_card_that_is_listed(trial, monkeypatch):
    Path("tensorflow.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    monkeypatch.setattr(doctor, "_tensorflow", lambda: ["2", "1"])
    monkeypatch.setattr(doctor, "GPU_TRIAL", trial)
    with pytest.raises(Refusal, match="No DNN support") if trial else contextlib.nullcontext():
        assert doctor.CHECKS["GPU"]() == "1 usable"


@pytest.mark.slow
def test_doctor_tries_xla(monkeypatch):
    monkeypatch.setattr(doctor, "_tensorflow", lambda: ["2", "0"])
    monkeypatch.setenv("XLA_FLAGS", "--xla_dump_to=compiled")
    assert doctor.CHECKS["XLA"]() == "compiles for the CPU" and os.listdir("compiled")
    Path("tensorflow.py").write_text("raise SystemExit('libdevice not found\\n\\t [[node Exp]]')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    with pytest.raises(Refusal, match=r"cannot compile .*\(libdevice not found\)"):
        doctor.CHECKS["XLA"]()


@pytest.mark.parametrize(("device", "is_enabled"), [("/device:CPU:0", False), ("/CPU:0", True)])
def test_one_process_on_a_card_uses_deterministic_kernels(device, is_enabled, monkeypatch):
    """A second name of the CPU stands in for the card."""
    seen, build = set(), single.build_algorithm

    def note_and_build(*arguments):
        seen.add(is_op_determinism_enabled())
        return build(*arguments)

    monkeypatch.setattr(single, "choose_device", lambda *_: device)
    monkeypatch.setattr(single, "announce_devices", lambda *_: None)
    monkeypatch.setattr(single, "build_algorithm", note_and_build)
    train(*probe("Dice"), "total_steps=10")
    assert seen == {is_enabled} and not is_op_determinism_enabled()


@pytest.mark.parametrize(("device", "warnings"), [("auto", 1), ("cpu", 0)])
def test_a_run_names_its_device_and_warns_of_a_card_that_goes_unused(device, warnings, capsys):
    plug_in("NVIDIA A100")
    train(*probe("Dice"), "total_steps=10", f"device={device}")
    output = "".join(capsys.readouterr())
    assert "Devices: worker 0 on the CPU." in output
    assert output.count("pip install 'rl-suite[gpu]'") == warnings


def test_many_trainers_take_one_line(monkeypatch, caplog):
    job, turns = job_for("env=cartpole"), {Task("worker", n): n for n in range(32)}
    caplog.set_level("INFO", "rl_suite")
    announce_devices(job, turns, "/device:CPU:0")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["a card", "another"])
    announce_devices(job, turns, "/device:GPU:0")
    assert caplog.messages == [
        "Devices: worker 0, 1, ..., 31 on the CPU.",
        "Devices: worker 0, 2, ..., 30 on GPU 0; worker 1, 3, ..., 31 on GPU 1.",
    ]


@pytest.mark.parametrize("roles", ["worker", "actor learner", "a b c learner"])
def test_four_jobs_spread_each_role_and_all_their_trainers_over_four_cards(roles, monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: ["a card"] * 4)
    tasks = [Task(role, 0) for role in roles.split()]
    jobs = [deal_turns(tasks, turn) for turn in range(4)]
    assert all({job[task] % 4 for job in jobs} == {0, 1, 2, 3} for task in tasks)
    first_two = [turn % 4 for job in jobs[:2] for turn in job.values()]
    assert len(set(first_two)) == min(len(first_two), 4)


def test_jobs_take_turns_and_a_killed_one_gives_its_turn_back():
    command, pipe = [sys.executable, "-c", HOLD_A_TURN], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as other:
        assert other.stdout.readline() == b"0\n"
        with gpus.job_turn("cpu"), gpus.job_turn("auto") as second:
            other.kill(), other.wait()
            with gpus.job_turn("gpu") as third, gpus.job_turn("auto") as fourth:
                assert (second, third, fourth) == (1, 0, 2)


@pytest.mark.slow
def test_a_one_worker_job_beside_another_opens_the_next_card(monkeypatch):
    Path("sitecustomize.py").write_text(STAND_IN_CARDS)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    with gpus.job_turn("auto"), launcher(*ENDLESS, "cluster.workers=1") as started:
        wait_for(lambda: Run("run").env_steps or started.poll() is not None)
        started.terminate()
        assert "Devices: worker 0 on GPU 1." in started.communicate(timeout=60)[0]
    assert [path.name for path in Path().glob("card-*")] == ["card-1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "line", "cards"),
    [
        (False, "actor 0, 1 on the CPU; learner 0 on GPU 0", 1),
        (True, "actor 0 on GPU 0; actor 1 on GPU 1; learner 0 on GPU 2", 3),
    ],
)
@pytest.mark.usually("False")
def test_only_the_learner_opens_a_card_unless_the_actors_are_asked_to(
    asked, line, cards, monkeypatch
):
    Path("sitecustomize.py").write_text(STAND_IN_CARDS)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    with launcher(*ENDLESS, "algo=ppo", f"actors_use_gpus={asked}") as started:
        wait_for(lambda: Run("run").env_steps or started.poll() is not None)
        started.terminate()
        assert f"Devices: {line}." in started.communicate(timeout=60)[0]
    assert len([*Path().glob("card-*")]) == cards


# The second of two logical processors stands in for a card.
A_ROUND_ON_A_CARD = """
import tensorflow as tf
(host,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(host, [tf.config.LogicalDeviceConfiguration()] * 2)
from harness import probe, train
from rl_suite.networks import compiled
from rl_suite.runtime.roles import single
from rl_suite.training.optimizer import Optimizer

single.choose_device, single.announce_devices = lambda *_: "/device:CPU:1", lambda *_: None
steps, call = Optimizer.steps, compiled._DirectCall.__call__

def watched_steps(optimizer, gradients, rows, rates, count, xla, common):
    results = []
    compiled._DirectCall.__call__ = lambda *given: results.append(call(*given)) or results[-1]
    report = steps(optimizer, gradients, rows, rates, count, xla, common)
    compiled._DirectCall.__call__ = call
    held = [*optimizer.variables.values(), *common[0][0].observation.values()]
    fetched = max(array.size for arrays in results for array in arrays)
    print("round", count, len(results), fetched, *{each.device[-5:] for each in held})
    return report

Optimizer.steps = watched_steps
train(*probe("Dice"), "algo=ppo", "total_steps=4096")
"""


@pytest.mark.slow
def test_a_whole_round_of_updates_is_one_call_on_the_learners_device():
    """Its weights, optimiser and observations lie there, and only single figures come back."""
    printed = subprocess.check_output([sys.executable, "-c", A_ROUND_ON_A_CARD], text=True)
    assert printed.count("round 32 1 1 CPU:1\n") == 2
