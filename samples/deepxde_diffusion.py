"""Find a diffusion coefficient from a few measurements, with DeepXDE.

    u_t = C u_xx  on [-1, 1] x [0, 1],   u(x, 0) = sin(pi x),   u(-1, t) = u(1, t) = 0

This is an ordinary DeepXDE script, which names no back end. Install `deepxde`, then:

    tensorstream run samples/deepxde_diffusion.py
"""

import argparse

import deepxde as dde
import numpy as np

TRUE_COEFFICIENT, FIRST_GUESS = 0.1, 0.5


def solution(points: np.ndarray) -> np.ndarray:
    x, t = points[:, :1], points[:, 1:]
    return np.sin(np.pi * x) * np.exp(-TRUE_COEFFICIENT * np.pi**2 * t)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--iterations", type=int, default=2000, help="of Adam, and then at most as many of L-BFGS")
    args = parser.parse_args()
    dde.config.set_random_seed(args.seed)

    coefficient = dde.Variable(FIRST_GUESS)

    def residual(points, u):
        return dde.grad.jacobian(u, points, j=1) - coefficient * dde.grad.hessian(u, points, i=0, j=0)

    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
    probes = np.column_stack([np.linspace(-1, 1, 10), np.ones(10)])
    conditions = [
        dde.icbc.DirichletBC(domain, solution, lambda _, on_boundary: on_boundary),
        dde.icbc.IC(domain, solution, lambda _, on_initial: on_initial),
        dde.icbc.PointSetBC(probes, solution(probes)),
    ]
    data = dde.data.TimePDE(
        domain, residual, conditions, num_domain=200, num_boundary=20, num_initial=20, solution=solution, num_test=1000
    )
    model = dde.Model(data, dde.nn.FNN([2, 32, 32, 32, 1], "tanh", "Glorot uniform"))

    model.compile("adam", lr=1e-3, metrics=["l2 relative error"], external_trainable_variables=coefficient)
    model.train(iterations=args.iterations)
    dde.optimizers.set_LBFGS_options(maxiter=args.iterations)
    model.compile("L-BFGS", metrics=["l2 relative error"], external_trainable_variables=coefficient)
    _, state = model.train()

    print(f"coefficient: {model.sess.run(coefficient):.4f} (truly {TRUE_COEFFICIENT})")
    print(f"relative L2 error: {state.metrics_test[0]:.3e}")


if __name__ == "__main__":
    main()
