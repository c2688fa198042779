"""The supervisor's states, without any process."""

import numpy as np
import pytest

from rl_suite.runtime.job import CHIEF
from rl_suite.runtime.launcher.lifecycle import Lifecycle, Phase


def running():
    roles = Lifecycle()
    assert roles.follow("first")
    roles.pids[CHIEF] = 1
    return roles


def test_nothing_starts_until_a_generation_is_declared_and_then_only_once():
    roles = Lifecycle()
    assert (roles.follow(None), roles.phase) == (False, Phase.WAITING)
    assert [roles.follow("first") for _ in range(2)] == [True, False]
    assert roles.phase is Phase.RUNNING


def test_a_new_generation_starts_only_when_the_old_roles_have_exited():
    roles = running()
    assert (roles.follow("second"), roles.phase) == (False, Phase.KILLING)
    roles.pids.clear()
    assert (roles.follow("second"), roles.generation) == (True, "second")


def test_after_a_lost_server_the_same_generation_never_starts_again():
    roles = running()
    roles.end_generation()
    assert (roles.follow("first"), roles.phase) == (False, Phase.KILLING)
    roles.pids.clear()
    assert (roles.follow("first"), roles.phase) == (False, Phase.WAITING)
    assert roles.follow("second")


@pytest.mark.parametrize("seed", range(3))
def test_in_any_order_of_events_generations_neither_overlap_nor_repeat(seed):
    roles, declared, started = Lifecycle(), 0, []
    for event in np.random.default_rng(seed).choice(["declare", "lose", "exit", "wait"], 300):
        declared += event == "declare"
        if event == "lose":
            roles.end_generation()
        if event == "exit":
            roles.pids.clear()
        if roles.follow(str(declared)):
            assert not roles.pids
            roles.pids[CHIEF] = 1
            started.append(declared)
        assert roles.phase is not Phase.RUNNING or roles.generation == str(declared)
    assert len(started) > 10
    assert started == sorted(set(started))
