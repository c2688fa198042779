"""`Compiled` on stand-ins for a TensorFlow whose private interfaces have changed."""

import sys
import types

import numpy as np
import pytest
import tensorflow as tf
from harness import final_values, probe, train
from tensorflow.python import eager

from rl_suite.networks import compiled

CHANGES = {
    "gone": None,
    "renamed": types.SimpleNamespace(),
    "takes other arguments": types.SimpleNamespace(execute=lambda name: []),
    "answers otherwise": types.SimpleNamespace(execute=lambda *_: [tf.constant(0.0)]),
}


@pytest.fixture
def change(monkeypatch):
    def apply(name):
        monkeypatch.delattr(eager, "execute")
        monkeypatch.setitem(sys.modules, "tensorflow.python.eager.execute", CHANGES[name])
        compiled._private_calls_work.cache_clear()

    yield apply
    compiled._private_calls_work.cache_clear()


def test_the_pinned_tensorflow_takes_the_fast_way():
    assert compiled._private_calls_work()


@pytest.mark.parametrize("name", CHANGES)
def test_the_public_way_gives_the_same_answers_with_one_warning(name, change, caplog):
    change(name)
    total = tf.Variable(0.0, dtype=tf.float64)
    add = compiled.Compiled(lambda x, parts: (total.assign_add(x), {"kept": parts["kept"]}))
    clear = compiled.Compiled(lambda: (total.assign(0.0), ())[1])
    for number, expected in ((1, 1), (2, 3)):
        found = add(np.float64(number), {"absent": None, "kept": np.full(number, 7, np.uint8)})
        np.testing.assert_equal(found, (expected, {"kept": [7] * number}))
        assert found[1]["kept"].dtype == np.uint8
    assert (clear(), total.numpy()) == ((), 0)
    assert caplog.text.count("but slower") == 1


def test_a_run_learns_the_same_weights_either_way(change):
    overrides = (*probe("Dice"), "total_steps=300")
    fast = final_values(train(*overrides, run_dir="fast"))
    change("gone")
    np.testing.assert_equal(final_values(train(*overrides, run_dir="public")), fast)
    assert not compiled._private_calls_work()
