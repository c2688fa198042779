import numpy as np
import tensorflow as tf

from rl_suite.networks import compiled


def test_state_nests_and_absent_arguments_pass_through_a_direct_call():
    total = tf.Variable(0.0, dtype=tf.float64)
    add = compiled.Compiled(lambda x, parts: (total.assign_add(x), {"kept": parts["kept"]}))
    clear = compiled.Compiled(lambda: (total.assign(0.0), ())[1])
    for number, expected in ((1, 1), (2, 3)):
        found = add(np.float64(number), {"absent": None, "kept": np.full(number, 7, np.uint8)})
        np.testing.assert_equal(found, (expected, {"kept": [7] * number}))
        assert found[1]["kept"].dtype == np.uint8
    assert (clear(), total.numpy()) == ((), 0)
