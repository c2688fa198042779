"""What a user learns when their own code fails or hangs before a run has started."""

import subprocess
import sys
from pathlib import Path

import pytest
from changing_probes import Faulty, check_joint
from harness import job_for, refusal

import rl_suite
from rl_suite.plugins import user_code

FAULTY = ("env=gym", "env.id=changing_probes:Faulty-v0")
ASSERTS = 'in check_joint\n    assert kind == "hinge"'


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("env.kwargs.fault=fails_in_making", ASSERTS),
        ("env.kwargs.fault=fails_in_reset", ASSERTS),
        ("env.kwargs.fault=mistypes_in_making", "in meet\n    len(self)"),
        ("env.wrappers=[changing_probes.FaultyWrapper]", ASSERTS),
    ],
)
def test_an_environment_s_error_has_its_file_and_line(override, words, capsys):
    message = refusal(capsys, *FAULTY, override, "dry_run=true")
    assert 'changing_probes.py", line' in message and words in message
    assert "gymnasium/" not in message


def test_so_has_a_function_s():
    with pytest.raises(rl_suite.Refusal, match=ASSERTS):
        rl_suite.train(env=lambda: check_joint("ball"))


SCHEMA = """import pydantic, rl_suite.schemas.envs as ours
class Own(ours.GymSettings):
    @pydantic.model_validator(mode="after")
    def check(self): assert self.kwargs
"""


@pytest.mark.parametrize(
    ("source", "line", "overrides"),
    [
        ("\nimport no_such_module", 2, ("env=gym", "env.id=own:Any-v0")),
        ("\n\nassert False", 3, ("env=cartpole", "env.wrappers=[own.Wrapper]")),
        ("\nclass :", 2, ("env=cartpole", "algo._schema_=own.Settings")),
        ("def env(): assert False", 1, ("env=pettingzoo", "env.id=own")),
        (SCHEMA, 4, ("env=cartpole", "env._schema_=own.Own")),
    ],
    ids=["id", "wrapper", "syntax", "pettingzoo", "schema"],
)
def test_so_has_a_module_s(source, line, overrides, capsys, monkeypatch):
    Path("own.py").write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        assert f'own.py", line {line}' in refusal(capsys, *overrides, "dry_run=true")
    finally:
        sys.modules.pop("own", None)


@pytest.mark.parametrize(("place", "caller"), [("making", "__init__"), ("reset", "draw")])
def test_a_hang_gives_a_notice_with_the_stack(place, caller, monkeypatch):
    notices = []

    def warn(text, *arguments):
        if "noticed.wait" in (notice := text % arguments):
            notices.append(notice)
            Faulty.noticed.set()

    Faulty.noticed.clear()
    monkeypatch.setattr(user_code, "NOTICE_SECONDS", 0.5)
    monkeypatch.setattr(user_code.log, "warning", warn)
    job_for(*FAULTY, f"env.kwargs.fault=hangs_in_{place}", "cluster=single")
    assert "still waiting to start the environment" in notices[0] and f"in {caller}" in notices[0]


def test_atari_s_short_ids_work_in_a_process_that_has_not_imported_them():
    words = ("env=gym", "env.id=Pong-v4", "cluster=single", "--cfg", "job")
    assert b"for atari" in subprocess.check_output([sys.executable, "-m", "rl_suite", *words])
