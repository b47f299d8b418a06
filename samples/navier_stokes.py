"""Learn a fluid's viscosity from samples of its velocity, alone or under `mpiexec -n N`.

    u_t + u u_x + v u_y + p_x = nu (u_xx + u_yy)
    v_t + u v_x + v v_y + p_y = nu (v_xx + v_yy)

A network gives the pressure p and a stream function psi, so that u = psi_y and v = -psi_x conserve mass. That makes
the viscous terms third derivatives. The samples are of a Taylor-Green vortex; neither p nor nu is ever observed.
"""

import argparse
import os
from itertools import pairwise

import numpy as np
from tqdm import tqdm

import tensorstream_py as tf
import tensorstream_py.distributed as hvd

VISCOSITY = 0.1
EXTENT = np.array([np.pi, np.pi, 2.0])  # of x, y and t, each from 0
WIDTHS = [3, *[20] * 4, 2]
CHECKPOINT_EVERY = 250


def taylor_green(count: int, seed: int) -> np.ndarray:
    """Rows of x, y, t, u and v."""
    x, y, t = (np.random.default_rng(seed).random((count, 3)) * EXTENT).T
    decay = np.exp(-2 * VISCOSITY * t)
    return np.stack([x, y, t, np.sin(x) * np.cos(y) * decay, -np.cos(x) * np.sin(y) * decay], 1)


def network(x: tf.Tensor, y: tf.Tensor, t: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    h = 2 * tf.concat([x, y, t], 1) / EXTENT - 1
    for layer, (m, n) in enumerate(pairwise(WIDTHS)):
        weights = tf.Variable(tf.truncated_normal([m, n], stddev=np.sqrt(2 / (m + n))), name=f"weights_{layer}")
        output = tf.matmul(h, weights) + tf.Variable(tf.zeros([n]), name=f"biases_{layer}")
        h = tf.tanh(output)
    return output[:, :1], output[:, 1:]


def derivative(f: tf.Tensor, *variables: tf.Tensor) -> tf.Tensor:
    for variable in variables:
        (f,) = tf.gradients(f, variable)
    return f


def build(points: int, seed: int) -> tuple[tf.Tensor, tf.Variable, dict[tf.Tensor, np.ndarray]]:
    """This rank's share of the loss, the viscosity, and the feeds. The shares sum to a mean over all `points`."""
    tf.set_random_seed(seed)
    columns = x, y, t, u_seen, v_seen = [tf.placeholder(tf.float32, [None, 1]) for _ in range(5)]
    nu = tf.Variable(0.0, name="viscosity")
    psi, p = network(x, y, t)
    u, v = derivative(psi, y), -derivative(psi, x)

    def imbalance(velocity: tf.Tensor, axis: tf.Tensor) -> tf.Tensor:
        transport = derivative(velocity, t) + u * derivative(velocity, x) + v * derivative(velocity, y)
        return transport + derivative(p, axis) - nu * (derivative(velocity, x, x) + derivative(velocity, y, y))

    errors = [u - u_seen, v - v_seen, imbalance(u, x), imbalance(v, y)]
    share = tf.add_n([tf.reduce_sum(tf.square(error)) for error in errors]) / points
    shard = np.array_split(taylor_green(points, seed), hvd.size())[hvd.rank()]
    return share, nu, dict(zip(columns, np.hsplit(shard.astype(np.float32), 5)))


def adam_step(share: tf.Tensor, global_step: tf.Variable | None = None) -> tf.Operation:
    return hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.003), op=hvd.Sum).minimize(share, global_step)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--evaluator", help="numpy, opencl, opencl:<device number> or auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--points", type=int, default=10_000, help="velocity samples, over all ranks")
    parser.add_argument("--steps", type=int, default=500, help="of Adam")
    parser.add_argument("--iterations", type=int, default=2000, help="of L-BFGS-B, which follows")
    parser.add_argument("--checkpoints", metavar="FOLDER", help="where Adam's progress is saved, and resumed from")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    hvd.init()
    is_chief = hvd.rank() == 0
    share, nu, feed = build(args.points, args.seed)
    global_step = tf.train.get_or_create_global_step()
    train = adam_step(share, global_step)
    options = {"maxiter": args.iterations, "maxcor": 50, "ftol": 0, "gtol": 0}
    refiner = hvd.DistributedOptimizer(tf.contrib.opt.ScipyOptimizerInterface(share, options=options), op=hvd.Sum)
    loss = hvd.allreduce(share, op=hvd.Sum)
    saver = tf.train.Saver() if is_chief and args.checkpoints else None

    with tf.Session(evaluator=args.evaluator) as session:
        session.run(tf.global_variables_initializer())
        if saver and (checkpoint := tf.train.latest_checkpoint(args.checkpoints)):
            print(f"resuming from {checkpoint}")
            saver.restore(session, checkpoint)
        session.run(hvd.broadcast_global_variables(0))

        done = int(session.run(global_step))
        for step in tqdm(range(done + 1, args.steps + 1), "Adam", args.steps, initial=done, disable=not is_chief):
            session.run(train, feed)
            if saver and (step % CHECKPOINT_EVERY == 0 or step == args.steps):
                os.makedirs(args.checkpoints, exist_ok=True)
                saver.save(session, os.path.join(args.checkpoints, "model"), step, write_meta_graph=False)
        if args.iterations:
            with tqdm(desc="L-BFGS-B", total=args.iterations, disable=not is_chief) as bar:
                refiner.minimize(session, feed, step_callback=lambda _: bar.update())
        final_loss, viscosity = session.run([loss, nu], feed)

    if is_chief:
        print(f"loss: {final_loss:.3e}")
        print(f"viscosity: {viscosity:.5f} (true {VISCOSITY}, off by {abs(viscosity / VISCOSITY - 1):.2%})")


if __name__ == "__main__":
    main()
