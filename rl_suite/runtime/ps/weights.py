"""A shard's calls on its slice of shared weights. Those that average gradients are in `quorum`."""

from functools import partial

import tensorflow as tf

from rl_suite.networks.torso import Tensors
from rl_suite.runtime.ps.calls import Call, Define, Op, Variables, after, one_step, read
from rl_suite.training.shared import ROUND, UPDATES, SharedWeights


def add_reading(define: Define, name: str, part: SharedWeights, variables: Variables) -> None:
    define(Op.WEIGHTS)(one_step(lambda: read(variables, part.current_keys)))
    if part.in_rounds:
        _add_rounds(define, name, part, variables)
    else:
        define(Op.POLICY)(one_step(lambda: read(variables, part.policy_keys)))


def add_updates(define: Define, part: SharedWeights, variables: Variables) -> None:
    """For weights that take each gradient as it comes, or that a learner publishes."""

    @define(Op.PUSH)
    def push(call: Call) -> None:
        step = call.given_like(variables, part.networks), given_rates(call, part)
        current = partial(read, variables, part.current_keys)
        call.answer(call.locked(lambda: after([part.update(variables, *step)], current)))

    own = {key: variables[key] for key in variables if key not in part.round_keys}
    define(Op.PUBLISH)(partial(add_publication, own))
    define(Op.PUBLISH_POLICY)(partial(add_publication, {k: variables[k] for k in part.policy_keys}))


def add_mean(part: SharedWeights, variables: Variables, call: Call) -> None:
    """A later shard's part of an update that the first has made."""
    step = call.given_like(variables, part.networks), given_rates(call, part)
    version = call.given("version")

    def apply() -> Tensors:
        # A shard that missed an update takes the first one's count. A late one rewinds nothing.
        caught_up = variables[UPDATES].assign(tf.maximum(version, variables[UPDATES] - 1))
        updated = after([caught_up], lambda: part.update(variables, *step))
        return after([updated], lambda: read(variables, [UPDATES]))

    call.answer(call.locked(apply))


def add_publication(variables: Variables, call: Call) -> None:
    # An input may lie in memory that its sender will write again.
    copies = {key: tf.raw_ops.DeepCopy(x=x) for key, x in call.given_like(variables).items()}

    def store() -> Tensors:
        stores = [v.assign(copies[key], read_value=False) for key, v in variables.items()]
        return after(stores, lambda: {"stored": tf.identity(0)})

    call.locked(store)
    call.answer({})


def given_rates(call: Call, part: SharedWeights) -> Tensors:
    return {key: call.given(f"{key}.lr", tf.float32) for key in part.networks}


def unless_known(values: Tensors, count: tf.Tensor, known: tf.Tensor) -> Tensors:
    """The vectors are empty if the caller has them already."""
    is_new = tf.cast(tf.not_equal(count, known), tf.int32)
    return {key: x[: is_new * x.shape[0]] if x.shape.rank else x for key, x in values.items()}


def _add_rounds(define: Define, name: str, part: SharedWeights, variables: Variables) -> None:
    acting = {key: variables[f"{key}.acting"] for key in part.policy_keys}

    @define(Op.CALL_ROUND)
    def call_round(call: Call) -> None:
        renews, amount = call.given("renews", tf.bool), call.given("amount")

        def begin() -> Tensors:
            source = tf.cond(renews, lambda: read(variables, acting), lambda: read(acting))
            stores = [acting[key].assign(source[key], read_value=False) for key in acting]
            return after(stores, lambda: {ROUND: tf.identity(variables[ROUND].assign_add(amount))})

        called = call.locked(begin)
        call.notify(name, called[ROUND])
        call.answer(called)

    @define(Op.POLICY)
    def next_round(call: Call) -> None:
        known = call.given("known")
        call.wait(name, variables[ROUND], known + 1)
        values = call.locked(lambda: read(acting) | read(variables, [ROUND]))
        call.answer(unless_known(values, values[ROUND], known))
