"""Sweeps and searches on one host, and the table of their runs."""

import json
import os
import signal
from pathlib import Path

import pytest
import yaml
from harness import CARTPOLE, QUIET, job_for, launcher, pid_of, probe, refusal, survivors, wait_for

from hydra_plugins.rl_suite_launchers.parallel import core_shares
from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.finding import find_runs
from rl_suite.runtime.launcher.allocation import allocation

BRIEF = (*QUIET, "cluster=single", *CARTPOLE, "total_steps=160")


def test_a_sweep_gives_each_job_a_directory_and_goes_on_past_a_bad_one(capsys):
    common = [*QUIET, "cluster=single", *CARTPOLE, "total_steps=160", "hydra.sweep.dir=sweep"]
    assert main(["-m", *common, "seed=0,-1,1"]) == 2
    assert "seed=-1" in capsys.readouterr().err.splitlines()[-1]
    runs = [Run(path.parent) for path in sorted(Path("sweep").glob("*/config.yaml"))]
    assert [run.path.name.rpartition(",")[2] for run in runs] == ["seed=0", "seed=1"]
    assert [(run.state, run.read_config()["seed"]) for run in runs] == [
        ("finished", 0),
        ("finished", 1),
    ]


def test_a_job_that_raises_fails_the_sweep_without_ending_it(capsys):
    ids = "env.id=probes:Broken-v0,probes:Dice-v0"
    assert main(["-m", *QUIET, "cluster=single", "env=gym", ids, "total_steps=1"]) == 1
    assert "the probe broke" in capsys.readouterr().err
    states = [Run(path.parent).state for path in sorted(Path("outputs").glob("*/*/status.json"))]
    assert states == ["failed", "finished"]


@pytest.mark.slow
def test_the_same_sweep_skips_what_is_finished_after_a_value_is_added(capsys):
    folder = "hydra.sweep.dir=it's my, study"
    assert main(["-m", *BRIEF, folder, "seed=1,2"]) == 0
    before = {run.path: run.metrics_file.read_bytes() for run in find_runs(["."])}
    assert main(["-m", *BRIEF, folder, "seed=0,1,2"]) == 0
    new, *old = runs = find_runs(["."])
    assert {run.path: run.metrics_file.read_bytes() for run in old} == before
    assert (new.state, new.read_config()["seed"]) == ("finished", 0)
    assert {run.read_config()["wandb"]["group"] for run in runs} == {"it's my, study"}
    assert len({json.loads(run.provenance_file.read_text())["id"] for run in runs}) == 3
    assert "share a run_dir" in refusal(capsys, "-m", *BRIEF, "max_seconds=5,6")


@pytest.mark.parametrize("search", ["search_random", "search_tpe"])
@pytest.mark.slow
@pytest.mark.usually("tpe")
def test_a_search_finds_its_best_run_and_meets_its_trials_again(search):
    command = [
        "-m",
        f"experiment={search}",
        *BRIEF,
        "hydra.sweeper.n_trials=3",
        "hydra.sweep.dir=s",
    ]
    assert main(command) == main(command) == 0
    runs, found = find_runs(["s"]), yaml.safe_load(Path("s/optimization_results.yaml").read_text())
    rates = {run.read_config()["algo"]["lr"]: run.score for run in runs}
    assert len(rates) == 3 and all(1e-4 <= rate <= 1e-2 for rate in rates)
    assert found["best_value"] == rates[found["best_params"]["algo.lr"]] == max(rates.values())


def test_cores_are_shared_out():
    assert core_shares([2, 3, 6, 7, 9], 2) == [{2, 3}, {6, 7}]
    assert core_shares([0, 1], 3) == [{0}, {1}, {0}]


@pytest.mark.slow
def test_jobs_run_side_by_side_stop_together_and_resume(capsys):
    sweep = ("-m", "hydra/launcher=parallel", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=s")
    task = (*sweep, *QUIET, *probe("Dice"), "seed=-1,0,1")
    with launcher(*task, "total_steps=1e12") as process:
        wait_for(lambda: len(list(Path("s").glob("*/status.json"))) == 2)
        runs = find_runs(["s"])
        wait_for(lambda: all(run.env_steps for run in runs))
        first, second = (os.sched_getaffinity(pid_of(run, "worker")) for run in runs)
        assert not first & second or len(os.sched_getaffinity(0)) == 1
        assert main(["status", "s"]) == 0 and capsys.readouterr().out.count("running") == 2
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 143 and "hydra.sweep.dir=s resumes" in process.stdout.read()
    assert [run.state for run in runs] == ["interrupted"] * 2 and not any(map(survivors, runs))

    budget = max(run.env_steps for run in runs) + 160
    with launcher(*task, f"total_steps={budget}") as process:
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 2 and "seed cannot be -1" in output.splitlines()[-1], output
    assert [run.state for run in runs] == ["finished"] * 2


@pytest.mark.slow
def test_status_tells_a_dead_run_from_a_live_one(capsys):
    main(["-m", *BRIEF, "hydra.sweep.dir=s", "seed=0,1,2,3,4"])
    runs = find_runs(["s"])
    gone = {"state": "running", "launcher": runs[0].status()["launcher"] | {"pid": 2**22 + 1}}
    changes = [
        gone | {"env_steps": 40},
        {"state": "running", "launcher": {"host": "elsewhere", "pid": 1}, "updated": 0},
        {"state": "failed", "score": None, "error": "worker-0 raised \x1b[2J.\nTraceback"},
    ]
    for run, change in zip(runs[1:], changes, strict=False):
        run.status_file.write_text(json.dumps(run.status() | change))
    runs[4].config_file.write_text("[")
    capsys.readouterr()
    assert main(["status", "s", "s/", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["state"] for row in rows] == ["finished", "dead", "dead", "failed", "unreadable"]
    assert (rows[0]["score"], rows[1]["progress"]) == (runs[0].score, 0.25)
    assert main(["status", "s"]) == 0
    assert "raised \\x1b[2J.\n" in capsys.readouterr().out
    assert "is not a directory" in refusal(capsys, "status", "nowhere")


@pytest.mark.parametrize(
    ("overrides", "nodes", "cores"),
    [
        (["cluster=single"], 1, 1),
        (["cluster=local"], 1, 4),
        (["cluster=small", "cluster.threads=2"], 1, 4 * 2 + 1),
        (["cluster=large", "algo.total_envs=64"], 4, 16 + 1),
        (["cluster=large"], 1, 16 + 4),  # CartPole has work for 16
        (["cluster=medium", "cluster.nodes=2"], 2, 8 + 1),
        (["cluster=small", "env=paint_shapes", "algo=spiral"], 1, 4 + 2 + 1),
    ],
)
def test_what_a_cluster_asks_of_slurm(overrides, nodes, cores):
    asked = allocation(job_for("env=cartpole", "dry_run=true", *overrides), None, 16, 4)
    assert (asked.nodes, asked.cpus_per_task) == (nodes, cores)


def test_replay_counts_towards_the_memory_asked_for():
    ddpg = ("env=pendulum", "algo=ddpg", "cluster=small", "dry_run=true")
    small, large = (allocation(job_for(*ddpg, f"algo.replay_size={n}"), 1, 16, 4) for n in (1, 1e8))
    assert large.mem_gb - small.mem_gb == 6  # twice 33 bytes for each transition


def memory_for(*overrides, has_gpu=False):
    return allocation(job_for("dry_run=true", *overrides), 1, 16, 4, has_gpu).mem_gb


def test_each_process_that_opens_a_gpu_counts_towards_the_memory_asked_for():
    def added(*overrides):
        task = ("env=cartpole", *overrides)
        return memory_for(*task, has_gpu=True) - memory_for(*task)

    assert added("cluster=small") == 4 * 2
    assert added("cluster=single", "cluster.workers=4") == 2
    assert added("cluster=small", "device=cpu") == 0


def test_each_game_of_starcraft_counts_towards_the_memory_asked_for(stand_in_starcraft):
    task = ("cluster=small", "algo.total_envs=12", "eval.episodes=10")
    assert memory_for("env=sc2", *task) - memory_for("env=sc2_sim", *task) == 4 * 3 + 4


@pytest.mark.parametrize(
    ("request_", "counts"),
    [
        ("hydra.launcher.gres=gpu:a100:2", True),
        ("hydra.launcher.gres='tmp:10G,gpu'", True),
        ("hydra.launcher.gpus_per_node=1", True),
        ("+hydra.launcher.gpus_per_task=1", True),
        ("+hydra.launcher.additional_parameters.gpus=a100:10", True),
        ("hydra.launcher.setup=['#SBATCH --gres=gpu:1']", True),
        ("SBATCH_GPUS_PER_NODE=1", True),
        ("hydra.launcher.partition=gpu", False),
        ("hydra.launcher.gres=gpu:0", False),
        ("hydra.launcher.gres=tmp:10G", False),
        ("hydra.launcher.mem_per_gpu=8G", False),
    ],
)
def test_a_job_that_needs_a_gpu_must_ask_slurm_for_one(request_, counts, capsys, monkeypatch):
    words = [request_]
    if request_.startswith("SBATCH"):
        monkeypatch.setenv(*words.pop().split("="))
    task = ["-m", "hydra/launcher=slurm", "env=cartpole", "device=gpu", "dry_run=true"]
    assert main([*task, *words]) == (0 if counts else 2)
    assert ("asks SLURM for no GPU" in capsys.readouterr().err) != counts


def test_hydras_settings_for_a_job_work_under_a_sweep():
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text("# @package _global_\nseed: 7\n")
    callback = "+hydra.callbacks.a._target_=hydra.experimental.callbacks.PickleJobInfoCallback"
    own = ("hydra.job.chdir=true", "hydra.output_subdir=.hydra", callback, "experiment=mine")
    where = ("hydra.sweep.dir=s", "hydra.sweep.subdir=seed-${seed}")
    for way in (["--config-dir", "conf"], ["hydra.searchpath=[file://conf]"]):
        assert main(["-m", *BRIEF, *own, *where, *way]) == 0
    (run,) = find_runs(["."])
    assert (str(run), run.state) == ("s/seed-7", "finished")
    assert (run.path / ".hydra/job_return.pickle").exists()


def test_nothing_is_submitted_if_any_job_is_bad(capsys):
    for name in ("slurm", "submitit_slurm"):
        message = refusal(capsys, "-m", f"hydra/launcher={name}", "env=cartpole", "algo=a3c,ddpg")
        assert "Nothing was submitted" in message and "algo=ddpg needs bounded" in message
    spread = ("hydra/launcher=slurm", "hydra.launcher.nodes=2", "env=cartpole", "cluster=single")
    assert "is one process" in refusal(capsys, "-m", *spread)
    assert not list(Path().glob("outputs/*/.submitit")) and not Run("outputs").exists()
