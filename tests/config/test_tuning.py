from pathlib import Path

import pytest
import yaml
from harness import probe

from rl_suite.cli.main import main
from rl_suite.config.compose import CONF, Composer
from rl_suite.schemas.validation import flatten


def composed(*overrides, **files):
    """`files` are the user's, by their paths with __ for a slash."""
    for name, text in files.items():
        path = Path("conf", f"{name.replace('__', '/')}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Composer("conf" if files else None).compose(overrides)


@pytest.mark.parametrize(
    ("algo", "preset", "name"),
    [
        ("sac", "half_cheetah", "HalfCheetah-v5"),
        ("a3c", "cartpole", "CartPole-v0"),
        ("ppo", "pendulum", "odd_probes:Renamed-v0"),
    ],
)
def test_tuning_follows_the_task_and_not_its_name(algo, preset, name):
    by_id = composed(f"algo={algo}", "env=gym", f"env.id={name}", "env.prefer_batch=false")
    assert by_id["tuned_by"]
    assert by_id["algo"] == composed(f"algo={algo}", f"env={preset}")["algo"]


def test_the_actions_choose_for_an_unknown_task():
    assert composed(*probe("Target"))["tuned_by"] == ["a3c for continuous"]
    assert composed(*probe("Bandit"))["tuned_by"] == []


def test_a_child_inherits_tuning_for_all_that_it_does_not_set_itself():
    """Its 64 is also PPO's default, which CartPole's tuning would replace."""
    mine = "defaults: [ppo, _self_]\nunroll: 64"
    task = "defaults: [gym, _self_]\nid: CartPole-v1\ndefault_steps: 7"
    values = composed("algo=mine", "env=task", algo__mine=mine, env__task=task)
    assert (values["algo"]["unroll"], values["algo"]["gae_lambda"]) == (64, 0.99)
    assert values["env"]["default_steps"] == 7


def test_a_user_s_tuning_lies_over_ours_and_under_the_command():
    own = "# @package _global_\nalgo: {unroll: 5, total_envs: 3}"
    values = composed("algo=ppo", "env=cartpole", "algo.unroll=6", tuning__env__ppo_cartpole=own)
    assert [values["algo"][key] for key in ("gae_lambda", "total_envs", "unroll")] == [0.99, 3, 6]
    assert values["tuned_by"][-1] == "your tuning/env/ppo_cartpole.yaml"


@pytest.mark.parametrize("algo", ["sac", "td3", "impala"])
def test_borrowed_tuning_goes_by_the_name_of_the_runs_own_algorithm(algo):
    first = ["continuous"] if algo == "impala" else ["auto", "dense", "dense short"]
    found = composed(f"algo={algo}", "env=pendulum")["tuned_by"]
    assert found == [f"{algo} for {words}" for words in (*first, "short continuous", "pendulum")]


def test_no_tuning_saves_less_often_than_every_minute():
    assert composed("algo=dqn", "env=pong")["checkpoint"]["every_seconds"] == 60
    assert not any("every_seconds" in path.read_text() for path in CONF.glob("tuning/*"))


def test_a_section_that_changed_nothing_is_not_said_to_apply():
    own = ("algo.gamma=0.5", "algo.gae_lambda=1", "algo.unroll=9", "algo.minibatch_size=64")
    found = composed("algo=ppo", "env=pendulum", "env.default_steps=9", *own)["tuned_by"]
    assert found == []


@pytest.mark.parametrize(("env", "optimizer"), [("pendulum", "adam"), ("hopper", "soap")])
def test_ppo_is_bold_only_under_a_long_time_limit(env, optimizer):
    assert composed(f"env={env}", "algo=ppo")["algo"]["optimizer"]["name"] == optimizer


@pytest.mark.parametrize("algo", ["a3c", "ppo", "impala", "ddpg", "td3", "sac"])
def test_the_discount_of_control_follows_the_time_limit(algo):
    task = (f"algo={algo}", "env=gym", "env.id=MountainCarContinuous-v0")
    found = [composed(*task, f"env.max_episode_steps={n}") for n in (64, 65, 200, 201, "null")]
    assert [each["algo"]["gamma"] for each in found] == [0.95, 0.98, 0.98, 0.99, 0.99]
    assert composed(f"algo={algo}", "env=reacher")["algo"]["gamma"] == 0.95


def test_only_a_preset_has_its_budget_tuned():
    choices = (["env=pendulum"], ["env=gym", "env.id=Pendulum-v1"])
    assert [composed("algo=sac", *env)["env"]["default_steps"] for env in choices] == [2e4, 1e6]


@pytest.mark.parametrize("algo", ["a3c", "ppo", "impala", "feudal", "dqn", "ddpg", "td3", "sac"])
def test_every_algorithm_scales_the_rewards_of_an_unknown_task(algo):
    task = [*probe("Dice"), f"+env.kwargs.continuous={algo in ('ddpg', 'td3', 'sac')}"]
    assert composed(*task, f"algo={algo}")["algo"]["normalize_returns"] is True


def test_rewards_keep_their_units_where_a_fixed_weight_is_in_them():
    values = composed("env=pendulum", "algo=sac", "algo.learn_entropy=false")
    assert values["algo"]["normalize_returns"] is False


@pytest.mark.parametrize(
    ("overrides", "is_clipped"),
    [
        ("algo=a3c", False),
        ("algo.normalize_returns=false", True),
        ("algo.curiosity.enabled=true", False),
        ("experiment=a3c_classic algo.curiosity.enabled=false", True),
        ("algo=impala", True),
        ("env.reward_clip=1", True),
        ("algo._target_=mine.A3C", True),
    ],
)
def test_atari_s_rewards_are_either_clipped_or_scaled(overrides, is_clipped):
    values = composed("env=mspacman", *overrides.split())
    assert (values["env"]["reward_clip"] == 1) == is_clipped != values["algo"]["normalize_returns"]
    nature = composed("env=mspacman", *overrides.split(), "network=nature")
    assert nature["algo"]["entropy"] == (0.01 if is_clipped else 0.03)


@pytest.mark.parametrize("algo", ["algo=a3c", "algo=impala"])
@pytest.mark.parametrize(
    "overrides", ["algo._target_=mine.Agent", "env=gym env.id=ALE/Pong-v5", "network=nature"]
)
def test_only_our_own_algorithms_on_small_frames_are_whitened_by_default(algo, overrides):
    assert composed(algo)["algo"]["whitening"]
    assert not composed(algo, *overrides.split())["algo"]["whitening"]


def test_the_tuned_norm_goes_with_its_layer():
    assert composed()["network"]["dense_norm"]
    assert composed("network.dense=null")["network"]["dense_norm"] is None


def test_a_warm_start_scales_observations_as_its_source_did():
    source = f"init_from={Path(__file__).parents[1]}/runs/stored/format-1/a3c"
    values = composed("env=cartpole", source)
    assert (values["algo"]["normalize_observations"], values["network"]["scale_floats"]) == (1, 0)


@pytest.mark.parametrize(("source", "heir", "width"), [("ppo", "a3c", 128), ("a3c", "ppo", 256)])
def test_a_warm_start_has_the_layers_and_frames_of_its_source(source, heir, width):
    Path("source").mkdir()
    Path("source/config.yaml").write_text(yaml.safe_dump(composed(f"algo={source}")))
    network = composed(f"algo={heir}", "init_from=source")["network"]
    assert network == composed(f"algo={source}")["network"] and network["dense"] == width
    assert composed("init_from=source", "network=nature")["network"]["dense"] == 512


@pytest.mark.parametrize(
    ("overrides", "dips"),
    [
        ("", True),
        ("env.jumps=false env.eyedropper=true", True),
        ("env.eyedropper=false", False),
        ("env.jumps=false", False),
        ("algo.conditional=false", False),
        ("algo=ppo", False),
        (f"init_from={Path(__file__).parents[1]}/runs/stored/format-1/spiral-gan", False),
    ],
)
def test_pictures_are_painted_with_an_eyedropper_where_it_can_serve(overrides, dips):
    algo = [] if "algo=" in overrides else ["algo=spiral"]
    values = composed("env=paint_images", "env.path=.", *algo, *overrides.split())
    assert values["env"]["eyedropper"] == bool(values["network"].get("gain_sizes")) == dips


@pytest.mark.parametrize(("source", "heir"), [("a3c", "ppo"), ("ppo", "impala"), ("sac", "td3")])
def test_a_warm_start_has_the_hidden_layers_of_its_source(source, heir):
    Path("source").mkdir()
    first = composed(f"algo={source}", "env=pendulum", "network.hidden=[9]")
    Path("source/config.yaml").write_text(yaml.safe_dump(first))
    second = composed(f"algo={heir}", "env=pendulum", "init_from=source")
    for key in ("hidden", "layer_norm", "vector_activation"):
        assert second["network"][key] == first["network"][key]


@pytest.mark.parametrize(
    ("overrides", "optimizer"),
    [
        ("algo=sac env=pendulum", "soap"),
        ("algo=ppo env=hopper network=mlp", "soap"),
        ("algo=ppo env=hopper network=mlp_lstm", "adam"),
        ("algo=ppo env=hopper network.lstm=4", "adam"),
        ("algo=ppo env=cartpole", "adam"),
        ("algo=td3 env=pendulum algo.asynchronous=true", "adam"),
        *((f"experiment={algo}_classic env=pendulum", "adam") for algo in ("ddpg", "td3", "sac")),
    ],
)
def test_only_a_learner_of_plain_hidden_layers_for_control_gets_soap(overrides, optimizer):
    assert composed(*overrides.split())["algo"]["optimizer"]["name"] == optimizer


@pytest.mark.parametrize(("name", "decay"), [("soap", 0.1), ("adam", None), ("adamw", None)])
def test_a_tuned_weight_decay_goes_only_with_its_optimiser(name, decay):
    found = composed("algo=ppo", "env=hopper", f"algo.optimizer.name={name}")
    assert found["algo"]["optimizer"]["weight_decay"] == decay


def test_a_painter_is_tuned_unless_its_pen_or_its_network_says_otherwise():
    def chosen(*overrides):
        values = composed("env=paint_mnist", "algo=spiral", *overrides)
        return values["env"]["free_starts"], values["network"]["aim"], values["network"]["styles"]

    assert chosen() == (True, 0.18, 0)
    assert chosen("env.jumps=false") == (False, 0.18, 0)
    assert chosen("algo.conditional=false") == chosen("algo.conditional=0") == (False, 0.075, 64)
    assert chosen("network=painter_paper") == (True, None, 0)


def test_an_experiment_lies_over_tuning():
    values = composed("experiment=ddpg_classic", "env=pendulum")
    assert (values["algo"]["gamma"], values["network"]["hidden"]) == (0.99, [400, 300])


def test_chess_is_not_tuned_as_tic_tac_toe():
    assert "tictactoe" not in str(composed("env=chess", "algo=td_leaf")["tuned_by"])


@pytest.mark.parametrize(
    ("network", "inputs"), [("auto", "relative"), ("chess_classic", "summary")]
)
def test_the_classic_chess_network_keeps_its_own_inputs(network, inputs):
    assert (
        composed("env=chess", "algo=td_leaf", f"network={network}")["network"]["inputs"] == inputs
    )


@pytest.mark.parametrize("path", sorted((CONF / "tuning").glob("*.yaml")), ids=lambda p: p.stem)
def test_no_key_of_our_tuning_is_misspelt(path):
    sections = yaml.safe_load(path.read_text())
    sections.pop("like", None)
    keys = {key for values in sections.values() for key in flatten(values)}
    env = "paint_mnist" if path.stem == "spiral" else "cartpole"
    heirs = [path.stem, "sac"] if path.stem == "ddpg" else [path.stem]
    assert keys <= {
        key for algo in heirs for key in flatten(composed(f"algo={algo}", f"env={env}"))
    }


def test_the_start_says_which_tuning_applies_and_that_a_scale_is_undone(capsys):
    assert main(["env=pendulum", "algo=ppo", "env.reward_scale=2", "dry_run=true"]) == 0
    output = capsys.readouterr().out
    assert "ppo for pendulum" in output
    assert "undoes env.reward_scale" in output
