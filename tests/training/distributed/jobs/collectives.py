"""Checks each collective and its derivatives against NumPy, on every rank."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tensorstream_py as tf
import tensorstream_py.distributed as hvd


def check_allreduce(run, rank, ranks):
    x = tf.constant([rank + 1.0, -rank])
    everyone = np.stack([ranks + 1.0, -ranks])
    for op, reduce in {hvd.Sum: np.sum, hvd.Min: np.min, hvd.Max: np.max, hvd.Product: np.prod, None: np.mean}.items():
        assert_allclose(run(hvd.allreduce(x, op=op)), reduce(everyone, 1))
    assert_allclose(run(hvd.allreduce(x, average=False, prescale_factor=2, postscale_factor=3)), 6 * everyone.sum(1))
    assert run(hvd.allreduce(rank)) == ranks.mean()


def check_dtypes_and_shapes_are_kept(run, rank, ranks):
    arrays = [
        np.float16([1.5]),
        np.int64(2**55 + 1),
        np.float64([[0.1, 0.2]]),
        np.zeros([0, 2], np.float32),
        np.uint8(3),
    ]
    for got, array in zip(run(hvd.grouped_allreduce(arrays, op=hvd.Sum)), arrays, strict=True):
        assert_allclose(got, array * len(ranks))
        assert (got.dtype, got.shape) == (array.dtype, array.shape)
    assert run(hvd.allreduce(np.int64(2**55 + 1), op=hvd.Sum)) == (2**55 + 1) * len(ranks)
    assert run(hvd.allreduce(np.float16(60000))) == 60000


def check_allgather_and_broadcast(run, rank, ranks):
    assert_array_equal(run(hvd.allgather(tf.fill([rank, 2], rank))), np.repeat(np.c_[ranks, ranks], ranks, 0))
    assert_array_equal(run(hvd.allgather(rank == 1)), ranks == 1)
    assert run(hvd.broadcast(f"from {rank}", ranks[-1])) == f"from {ranks[-1]}".encode()
    assert hvd.broadcast_object({"rank": rank}, ranks[-1]) == {"rank": ranks[-1]}


def check_derivatives_of_the_sum_over_ranks(run, rank, ranks):
    """Each rank's y is (rank + 1) times a cube."""
    x, xs, weight = tf.constant([rank + 1.0]), ranks + 1.0, (ranks + 1.0).sum()

    def two_orders(shared):
        (first,) = tf.gradients((rank + 1) * shared**3, x)
        return np.ravel(run([first, tf.gradients(first, x)[0]]))

    size, is_root = len(ranks), rank == ranks[-1]
    assert_allclose(
        two_orders(hvd.allreduce(x, op=hvd.Sum)), [3 * weight * xs.sum() ** 2, 6 * weight * xs.sum() * size]
    )
    assert_allclose(two_orders(hvd.allreduce(x)), np.array([3 * xs.mean() ** 2, 6 * xs.mean()]) * weight / size)
    assert_allclose(two_orders(hvd.allgather(x)), [3 * weight * xs[rank] ** 2, 6 * weight * xs[rank]])
    assert_allclose(two_orders(hvd.broadcast(x, ranks[-1])), np.array([3 * size**2, 6 * size]) * weight * is_root)


def check_derivative_of_an_uneven_gather(run, rank, ranks):
    x, total = tf.ones([rank + 1]), (ranks + 1).sum()
    (slope,) = tf.gradients(hvd.allgather(x) * np.arange(total, dtype=np.float32), x)
    assert_array_equal(run(slope), len(ranks) * (np.arange(rank + 1) + (ranks[:rank] + 1).sum()))


def check_the_order_of_fetches_does_not_matter(run, rank, ranks):
    one, two = hvd.allreduce(1.0, op=hvd.Sum), hvd.allreduce(2.0, op=hvd.Sum)
    for fetches in ([[one, two], [two, one]], [[one, two], [one + 0, two]], [[one, two + 0], [two, one]]):
        assert sorted(run(fetches[rank % 2])) == [len(ranks), 2 * len(ranks)]


def check_one_rank_may_update_more_than_the_others(run, rank, ranks):
    record, count = tf.Variable(0.0), tf.Variable(0.0)
    first = hvd.allreduce(1.0)
    extras = [record.assign(first), tf.cond(first > 0, lambda: first, lambda: -first)]
    shared = [first, hvd.allreduce(count.assign_add(2.0)), hvd.allreduce(3.0)]
    run(tf.global_variables_initializer())
    assert run(shared + ([] if rank else extras))[:3] == [1, 2, 3]


def check_collectives_in_a_branch(run, rank, ranks):
    x, is_shared = tf.constant(rank + 1.0), tf.placeholder(tf.bool, [])
    y = tf.cond(is_shared, lambda: hvd.allreduce(x * x, op=hvd.Sum), lambda: x)
    fetches = [y, *tf.gradients(y, x)]
    assert run(fetches, {is_shared: True}) == [((ranks + 1) ** 2).sum(), 2 * (rank + 1) * len(ranks)]
    assert run(fetches, {is_shared: False}) == [rank + 1, 1]


def check_collectives_in_a_loop(run, rank, ranks):
    _, power = tf.while_loop(lambda i, x: i < 3, lambda i, x: [i + 1, hvd.allreduce(x, op=hvd.Sum)], [0, 1.0])
    assert run(power) == len(ranks) ** 3


def check_a_step_is_one_message_between_two_stages(run, rank, ranks):
    x = tf.placeholder(tf.float32, [None, 2])
    loss = tf.reduce_mean(tf.tanh(tf.matmul(x, tf.Variable(tf.ones([2, 3]))) + tf.Variable(tf.ones([3]))))
    report = tf.sqrt(hvd.allreduce(loss))
    train = hvd.DistributedOptimizer(tf.train.AdamOptimizer()).minimize(loss)
    run(tf.global_variables_initializer())
    for fetches, messages in [(train, 1), ([report, train], 2)]:
        text = tf.get_default_session().explain(fetches, {x: np.ones([4, 2])})
        computing_stages = text.count("\nStage ") - text.count("It needs no kernel")
        assert (computing_stages, text.count("on the host")) == ((2, messages) if len(ranks) > 1 else (1, 0))


def check_updates_keep_their_order(run, rank, ranks):
    v = tf.Variable(0.0)
    run(v.initializer)
    run([v.assign(hvd.allreduce(1.0)), v.assign_add(2.0)])
    assert run(v) == 3


def check_a_variable_can_start_from_a_shared_one(run, rank, ranks):
    follower = tf.Variable(tf.Variable(hvd.broadcast(rank + 1.0, 0)) + 1)
    run(tf.global_variables_initializer())
    assert run(follower) == 2


def check_disagreement_is_an_error_on_every_rank(run, rank, ranks):
    if len(ranks) == 1:
        return
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"rank 0 takes the average in 'first.*rank 1 gathers"):
        first, second = hvd.allreduce(1.0, name="first"), hvd.allgather([1.0])
        run(second if rank else first)
    w = tf.Variable(tf.ones([3, 2] if rank else [2, 3]), name="w")
    run(w.initializer)
    train = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0)).minimize(w)
    refiner = tf.contrib.opt.ScipyOptimizerInterface(tf.reduce_sum(w**2))
    for attempt in (lambda: run(train), lambda: run(hvd.broadcast_global_variables(0)), refiner.minimize):
        with pytest.raises(
            tf.errors.OpError, match=r"'w:0' as float32 \[2, 3\] and rank 1 has 'w:0' as float32 \[3, 2\]"
        ):
            attempt()
    assert (run(w) == 1).all()


def check_variables_are_matched_by_name(run, rank, ranks):
    w = {name: tf.Variable(float(ord(name)), name=name) for name in ("ba" if rank else "ab")}
    optimizer = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0), gradient_predivide_factor=4)
    run(tf.global_variables_initializer())
    run(hvd.broadcast_global_variables(0))
    run(optimizer.minimize(w["a"] + 10 * w["b"]))
    assert run(w) == {"a": 96, "b": 88}
    if len(ranks) > 1:
        for loss, owner in [(w["b"], "0 has 'a:0'"), (w["a"] + w["b"], "1 has 'b:0'")]:
            with pytest.raises(tf.errors.FailedPreconditionError, match=f"rank {owner} .* does not"):
                run(optimizer.minimize(loss if rank else w["a"]))


def check_clipping_none_and_an_empty_shard(run, rank, ranks):
    table, scale, unused = tf.Variable(np.ones([2])), tf.Variable(np.float64(1)), tf.Variable(5.0)
    ids = tf.placeholder(tf.int32, [None])
    optimizer = hvd.DistributedOptimizer(tf.train.GradientDescentOptimizer(1.0), op=hvd.Sum)
    grads, variables = zip(*optimizer.compute_gradients(tf.reduce_sum(scale * tf.gather(table, ids))))
    train = optimizer.apply_gradients(zip(tf.clip_by_global_norm(grads, 1.0)[0], variables))
    run(tf.global_variables_initializer())
    run(train, {ids: [] if rank else [1]})
    assert_allclose(np.hstack(run([table, scale, unused])), [1, 1 - 0.5**0.5, 1 - 0.5**0.5, 5])


def check_scipy_with_constraints_or_alone(run, rank, ranks):
    w = tf.Variable(np.float64([rank, 0]))
    loss = tf.reduce_sum((w - rank) ** 2)
    run(w.initializer)
    tf.contrib.opt.ScipyOptimizerInterface(loss, equalities=[w[1] - 5], method="SLSQP").minimize()
    assert_allclose(run(w), [ranks.mean(), 5], atol=1e-5)
    tf.contrib.opt.ScipyOptimizerInterface(loss, across_ranks=False).minimize()
    assert_allclose(run(w), [rank, rank], atol=1e-5)


if __name__ == "__main__":
    hvd.init()
    assert (hvd.local_rank(), hvd.local_size()) == (hvd.rank(), hvd.size())
    checks = [check for name, check in globals().items() if name.startswith("check_")]
    for check in checks:
        with tf.Graph().as_default(), tf.Session() as session:
            check(session.run, hvd.rank(), np.arange(hvd.size()))
    print(f"rank {hvd.rank()} passed")
