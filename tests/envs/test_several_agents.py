"""Whose steps are whose, when agents take turns, leave and join."""

from types import SimpleNamespace

import numpy as np
import parties
import pettingzoo
import pytest
from harness import env_for, job_for, refusal

import rl_suite
from rl_suite.config.compose import Composer
from rl_suite.config.keywords import Keywords
from rl_suite.data.rollout import Decision
from rl_suite.data.seat_rollout import SeatCollector
from rl_suite.data.streams import SEAT, Streams
from rl_suite.envs.agents.making import make_game
from rl_suite.plugins import handover
from rl_suite.runs.trust import outside_code
from rl_suite.runtime.evaluation.lineup import Lineup
from rl_suite.runtime.evaluation.opponents import opponent_name
from rl_suite.specs import MASK, VECTOR, EnvSpec, Episode

NIM = ("env=pettingzoo", "env.id=duels")


def party(name):
    return "env=pettingzoo", "env.id=parties", f"env.kwargs.name={name}"


def collector(*overrides):
    """Its policy takes action 0, and counts its episode's steps. A value is 100 x + that count."""
    env, episodes = env_for(*overrides), []
    env.on_step = lambda step: episodes.extend(step.episodes)

    def decide(observation, first, state):
        count, seen = np.where(first[:, None], 0, state), observation[VECTOR]
        value = 100 * (seen[:, 0] if seen.shape[1] == 1 else seen.argmax(axis=1)) + count[:, 0]
        return Decision({"discrete": np.zeros((2, 1), np.int32)}, value, count + 1, {"x": -value})

    return SeatCollector(env, decide, np.zeros((2, 1))), episodes


def test_absent_agents_make_no_steps_and_each_has_its_own_memory_and_limit():
    own, episodes = collector(*party("Shifts"))
    rollout = own.collect(2)  # a's steps 0 and 1, and then its 2 and 3. b's row has to wait
    assert rollout.value.T.tolist() == [[0, 101], [202, 303]]
    assert rollout.next_value.T.tolist() == [[101, 202], [303, 404]]
    assert (rollout.next_extra["x"] == -rollout.next_value).all()
    assert rollout.initial_state.tolist() == [[0], [2]]
    assert rollout.truncated.T.tolist() == [[False, False], [False, True]]
    assert rollout.next_observation()[VECTOR][..., 0].T.tolist() == [[1, 2], [3, 4]]
    assert not rollout.terminated.any()

    rollout = own.collect(2)
    assert rollout.value[:, 0].tolist() == [1100, 1300] and rollout.first[:, 0].all()
    assert rollout.reward.T.tolist() == [[11, 13], [0, 1]] and rollout.terminated[:, 0].all()
    (episode,) = episodes
    assert (episode.score, episode.length) == (15, 4)
    assert episode.info == {"return/a": 6, "return/b": 24}


def test_a_move_lasts_until_its_players_next_turn_and_gets_the_loss_that_follows_it():
    own, episodes = collector(*NIM, "env.kwargs.stones=4")
    rollout = own.collect(2)
    assert rollout.value.T.tolist() == [[400, 201], [300, 101]]
    assert rollout.next_value[0].tolist() == [201, 101]
    assert rollout.reward.T.tolist() == [[0, -1], [0, 1]]
    assert rollout.terminated.T.tolist() == [[False, True]] * 2
    assert rollout.observation[MASK][1].tolist() == [[True, True], [True, False]]
    assert episodes[0].info == {"return/one": -1, "return/two": 1}


def test_a_limit_stops_every_player_with_the_value_of_what_it_then_sees():
    own, episodes = collector(*NIM, "env.max_episode_steps=2")
    rollout = own.collect(1)
    assert rollout.truncated.all() and not rollout.terminated.any() and episodes[0].length == 2
    assert rollout.next_value.tolist() == [[501, 501]] and rollout.next_observation()[MASK].all()


@pytest.mark.parametrize("habit", ["proper", "clears_early", "stale", "no_last", "adds_up"])
@pytest.mark.parametrize(("limit", "rounds"), [("null", 3), (4, 2)])
def test_each_reward_counts_once_however_the_game_books_it(habit, limit, rounds):
    words = ("env.id=ledgers", f"env.kwargs.habit={habit}", f"env.max_episode_steps={limit}")
    own, episodes = collector("env=pettingzoo", *words)
    assert own.collect(2 * rounds).reward.T.tolist() == [[1] * 2 * rounds, [10] * 2 * rounds]
    assert [each.info for each in episodes] == [{"return/a": rounds, "return/b": 10 * rounds}] * 2


@pytest.mark.parametrize(
    ("id", "names"),
    [("classic/connect_four-v3", ("player_0", "player_1")), ("ledgers:Ledger-v0", ("a", "b"))],
)
def test_an_id_of_the_registry_names_a_game_and_chooses_its_preset(id, names):
    assert job_for(*Keywords().overrides([], {"env": id}, Composer())).spec.agents.names == names


def test_the_caller_s_registration_goes_to_other_processes(monkeypatch):
    spec = pettingzoo.EnvSpec("mine/Party-v0", parties.Shifts)
    with monkeypatch.context() as caller:
        caller.setitem(pettingzoo.parallel_registry, spec.id, spec)
        settings = job_for("env=pettingzoo", f"env.id={spec.id}").config.env
        packed = handover.pack(settings.model_dump())
    monkeypatch.setattr(handover, "_received", packed)
    assert type(make_game(settings).env).__name__ == "Shifts"


def test_an_error_in_a_game_s_own_code_stays_the_cause():
    class Careless(parties.Secret):
        def state(self):
            return self.misspelt

    with pytest.raises(rl_suite.Refusal, match="misspelt") as caught:
        rl_suite.train(env={"name": Careless, "critic_state": True}, algo="ppo")
    assert isinstance(caught.value.__cause__, AttributeError)


def test_a_film_shows_the_last_move_with_its_players_still_there():
    env = env_for("env=pettingzoo", "env.id=ledgers")
    env.prepare_to_draw()
    env.start()
    for _ in range(6):
        step = env.step({"discrete": np.zeros((2, 1), int)})
    assert [env.draw(x).max() for x in (step.last_observation, step.observation)] == [62, 2]


@pytest.mark.parametrize("seed", range(20))
def test_every_step_of_every_seat_comes_out_once_and_in_order(seed):
    rng = np.random.default_rng(seed)
    seats, length = rng.integers(1, 6, 2)
    streams, counts, found = Streams(seats, length), np.zeros(seats, int), {}
    for acts in rng.random((100, seats)) < rng.random(seats):
        streams.write(acts, {"count": counts})
        streams.close(acts)
        counts = counts + acts
        if rows := streams.take():
            assert rows["count"].shape == (seats, length)
            for seat, row in zip(rows[SEAT], rows["count"].tolist(), strict=True):
                found.setdefault(seat, []).extend(row)
    assert all(steps == [*range(len(steps))] for steps in found.values())
    assert counts.sum() - sum(map(len, found.values())) < 2 * seats * length


def test_the_agent_takes_each_seat_in_turn_and_empty_seats_count_for_nothing():
    job, nobody = job_for(*NIM, "cluster=single"), SimpleNamespace(initial_state=np.zeros)
    lineup = Lineup(nobody, job.spec, 2, job.config.eval, np.random.default_rng(0))
    both, one = {"return/one": -1, "return/two": -2}, {"return/one": -1}
    found = [lineup.judged(Episode(0, 0, 1, info)) for info in (both, both, one, one)]
    results = [each and (each.score, max(each.info, key=each.info.get)) for each in found]
    assert results == [(-1, "won"), (-2, "lost"), (-1, "drawn"), None]
    assert opponent_name(job.spec, job.config.eval.model_copy(update={"opponent": "self"})) is None


def test_spaces_that_differ_are_padded_and_masked():
    env = env_for(*party("Unlike"), "env.agent_ids=true")
    seen = env.start()
    assert np.abs(seen[VECTOR]).tolist() == [[1, 0, 1, 0, 0], [0, 1, 1, 0, 0]]
    assert seen[MASK].astype(int).tolist() == [[1, 1, 0, 0], [1, 1, 0, 1]]
    assert EnvSpec.from_dict(env.spec.to_dict()) == env.spec


@pytest.mark.parametrize(("workers", "shares"), [(1, [6]), (2, [4, 2]), (5, [2, 2, 2])])
def test_games_are_dealt_out_whole(workers, shares):
    job = job_for(*NIM, "algo.total_envs=6", f"cluster.workers={workers}")
    assert [*map(job.envs_of, job.workers)] == shares


def test_a_stored_module_is_outside_code_wherever_it_is_named():
    values = job_for(*NIM, "eval.env.id=duels", "cluster=single").config.model_dump()
    assert [*outside_code(values)] == ["duels"] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (party("Mixed"), "the action space of a is Discrete(2), and that of b is Box"),
        (("env=pettingzoo", "env.id=json"), "no function parallel_env"),
        (("env=pettingzoo", "env.id=absent"), "No module named 'absent'"),
        (("env=pettingzoo", "env.id=classic/connect_four-v2"), "mean classic/connect_four-v3"),
        ((*NIM, "env.kwargs.stone=3"), "'stone'"),
        ((*NIM, "env.critic_state=true"), "state()"),
        ((*party("Secret"), "env.critic_state=true", "algo=dqn"), "not algo=dqn"),
        ((*party("Secret"), "env.critic_state=true", "network.separate_value=false"), "would see"),
        ((*NIM, "algo.total_envs=5"), "Try 6"),
        ((*NIM, "eval.opponent=perfect"), "random or a run"),
    ],
)
def test_what_cannot_work_is_refused(words, cause, capsys):
    assert cause in refusal(capsys, *words, "cluster=single")
