"""Trains a small physics-informed network in several ways. Rank 0 prints what every rank saw, as JSON."""

import json
import os
import signal
import sys

import numpy as np

import tensorstream_py as tf
import tensorstream_py.distributed as hvd

Interface = tf.contrib.opt.ScipyOptimizerInterface


def problem(count):
    """The squared residuals of u'' = -sin(x) on this rank's shard. Only rank 0 starts where a lone process does."""
    tf.reset_default_graph()
    tf.set_random_seed(hvd.rank())
    x = tf.placeholder(tf.float64, [None, 1])
    first, bias, last = (tf.Variable(tf.random_normal(shape, dtype=tf.float64)) for shape in ([1, 8], [8], [8, 1]))
    u = tf.matmul(tf.tanh(tf.matmul(x, first) + bias), last)
    (u_xx,) = tf.gradients(tf.gradients(u, x), x)
    shard = np.array_split(np.linspace(-2, 2, count)[:, None], hvd.size())[hvd.rank()]
    return tf.square(u_xx + tf.sin(x)), {x: shard}


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def share_of_loss(op):
    """Shards of equal size for an average, and of unequal size for a sum."""
    count = 60 if op is hvd.Average else 61
    squares, feed = problem(count)
    return tf.reduce_mean(squares) if op is hvd.Average else tf.reduce_sum(squares) / count, feed


def adam(op):
    share, feed = share_of_loss(op)
    train = hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.05), op=op).minimize(share)
    loss, session = hvd.allreduce(share, op=op), started()
    session.run(hvd.broadcast_global_variables(0))
    return [session.run([loss, train], feed)[0] for _ in range(10)]


def lbfgs(op, reduces_in_graph=False):
    loss, feed = share_of_loss(op)
    if reduces_in_graph:
        optimizer = Interface(loss := hvd.allreduce(loss, op=op), options={"maxiter": 8})
    elif op is hvd.Average:
        optimizer = Interface(loss, options={"maxiter": 8})
    else:
        optimizer = hvd.DistributedOptimizer(Interface(loss, options={"maxiter": 8}), op=op)
    seen, session = [], started()
    optimizer.minimize(session, feed, [loss], lambda vector: seen.extend(vector), seen.append)
    return seen + list(session.run(tf.trainable_variables()[1]))


def gauss_newton(op):
    loss, feed = share_of_loss(op)
    optimizer = tf.contrib.opt.GaussNewtonOptimizerInterface(loss, options={"maxiter": 4}, op=op)
    seen, session = [], started()
    optimizer.minimize(session, feed, [loss], lambda vector: seen.extend(vector), seen.append)
    return seen + list(session.run(tf.trainable_variables()[1]))


def embedding():
    tf.reset_default_graph()
    table, ids = tf.Variable(np.arange(10.0).reshape(5, 2)), tf.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.gather(table, ids) ** 2)
    train, session = (
        hvd.DistributedOptimizer(tf.train.MomentumOptimizer(0.1, 0.9), op=hvd.Sum).minimize(loss),
        started(),
    )
    for batch in ([0, 1, 1, 3, 1], [2, 0], [4, 4, 4, 0]):
        session.run(train, {ids: np.array_split(batch, hvd.size())[hvd.rank()]})
    return list(session.run(table).ravel())


def compare():
    return {
        "adam": adam(hvd.Average),
        "adam, summed": adam(hvd.Sum),
        "lbfgs": lbfgs(hvd.Average),
        "lbfgs, summed": lbfgs(hvd.Sum),
        "lbfgs, summed in the graph": lbfgs(hvd.Sum, reduces_in_graph=True),
        "gauss-newton": gauss_newton(hvd.Average),
        "gauss-newton, summed": gauss_newton(hvd.Sum),
        "embedding": embedding(),
    }


def resumable(folder, fatal_step="-1"):
    """The losses of the steps that remain of 10. The last rank is killed at `fatal_step`."""
    os.makedirs(folder, exist_ok=True)
    share, feed = share_of_loss(hvd.Sum)
    step = tf.train.get_or_create_global_step()
    train = hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.05), op=hvd.Sum).minimize(share, step)
    loss, saver, session, losses = hvd.allreduce(share, op=hvd.Sum), tf.train.Saver(), started(), []
    if hvd.rank() == 0 and (checkpoint := tf.train.latest_checkpoint(folder)):
        saver.restore(session, checkpoint)
    session.run(hvd.broadcast_global_variables(0))
    while (done := session.run(step)) < 10:
        if done == int(fatal_step) and hvd.rank() == hvd.size() - 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if hvd.rank() == 0 and done % 4 == 0:
            saver.save(session, os.path.join(folder, "model"), step)
        losses.append(session.run([loss, train], feed)[0])
    return losses


if __name__ == "__main__":
    hvd.init()
    everyone = hvd.allgather_object(globals()[sys.argv[1]](*sys.argv[2:]))
    if hvd.rank() == 0:
        print(json.dumps(everyone))
