"""The examples of CAREX that formulas define, in exact fractions, with the collection's default parameters.

P. Benner, A. J. Laub and V. Mehrmann, A collection of benchmark examples for the numerical solution of algebraic
Riccati equations I: continuous-time case. The numbering is that of SLICOT's BB01AD. An example is (A, B, Q, R), and its
equation is Q + A'X + X A - X B R^-1 B'X = 0.
"""

from fractions import Fraction as F

import numpy as np
from flint import arb_mat, ctx, fmpq, fmpq_mat

import lemmalab


def eye(n, k=0):
    return np.eye(n, k=k, dtype=int).astype(object)


def outer(*row):
    return np.outer(*[np.array(row, dtype=object)] * 2)


def exactly(rows):
    return fmpq_mat([[fmpq(*F(x).as_integer_ratio()) for x in row] for row in np.array(rows, dtype=object).tolist()])


def nearly_unstabilisable(eps=F("1e-6")):
    return [[1, 0], [0, -2]], [[eps], [0]], outer(1, 1), [[1]]


def nearly_singular_weight(eps=F("1e-8")):
    A, B = [[F("-0.1"), 0], [0, F("-0.02")]], [[F("0.1"), 0], [F("0.001"), F("0.01")]]
    return A, B, outer(10, 100), [[1 + eps, 1], [1, 1]]


def ill_conditioned(eps=10**6):
    return [[0, eps], [0, 0]], [[0], [1]], eye(2), [[1]]


def nearly_singular_hamiltonian(eps=F("1e-7")):
    return [[1 + eps, 1], [1, 1 + eps]], eye(2), eye(2) * eps**2, eye(2)


def h_infinity(eps=0):
    """The Hamiltonian matrix has the eigenvalues ±eps ± i."""
    return [[3 - eps, 1], [4, 2 - eps]], [[1], [1]], [[4 * eps - 11, 2 * eps - 5], [2 * eps - 5, 2 * eps - 2]], [[1]]


REFLECTION = eye(3) - outer(1, 1, 1) * F(2, 3)


def badly_scaled(eps=F(10**6)):
    A, Q = (REFLECTION @ np.diag(each) @ REFLECTION for each in ([eps, 2 * eps, 3 * eps], [1 / eps, 1, eps]))
    return A, eye(3), Q, eye(3) * eps


def magnetic_tape(eps=F("1e-6")):
    fast = [F(each) / eps for each in ("0", "-0.524", "-0.465", "0.262")]
    A = [[0, F("0.4"), 0, 0], [0, 0, F("0.345"), 0], fast, [0, 0, 0, -1 / eps]]
    return A, [[0], [0], [0], [1 / eps]], np.diag([1, 0, 1, 0]), [[1]]


def poorly_separated(eps=F("1e-6")):
    A = [[-eps, 1, 0, 0], [-1, -eps, 0, 0], [0, 0, eps, 1], [0, 0, -1, eps]]
    return A, [[1]] * 4, outer(1, 1, 1, 1), [[1]]


def vehicles(count=20):
    """The states alternate between a vehicle's speed and its distance to the next."""
    n = 2 * count - 1
    gaps = np.diag(np.arange(n) % 2).astype(object)
    return gaps @ (eye(n, -1) - eye(n, 1)) + gaps - eye(n), eye(n)[:, ::2], gaps * 10, eye(count)


def circulant(n=64):
    return np.roll(eye(n), 1, 0) + np.roll(eye(n), -1, 0) - 2 * eye(n), eye(n), eye(n), eye(n)


def integrators(n=21):
    return eye(n, 1), eye(n)[:, -1:], outer(*eye(n)[0]), [[1]]


def heat_flow(n=100, diffusion=F("0.01"), ends=(F("0.2"), F("0.3"))):
    """Linear finite elements on [0, 1]. The input acts on the interval `ends`, and the output is its integral."""

    def under_hat(t):
        t = min(max(t, -1), 1)
        return (t - t * abs(t) / F(2)) / (n + 1)

    near = eye(n, 1) + eye(n, -1)
    mass, stiffness = (4 * eye(n) + near) * F(1, 6 * (n + 1)), (near - 2 * eye(n)) * diffusion * (n + 1)
    b = [under_hat(ends[1] * (n + 1) - i) - under_hat(ends[0] * (n + 1) - i) for i in range(1, n + 1)]
    both = exactly(mass).solve(exactly(np.column_stack([stiffness, b]))).tolist()
    both = np.array([[F(int(x.p), int(x.q)) for x in row] for row in both])
    return both[:, :n], both[:, n:], outer(*b), [[1]]


def springs(count=30, mass=F(4), damping=4, stiffness=1):
    """A chain of masses, which is pushed at both ends."""
    one, near = eye(count), eye(count, 1) + eye(count, -1)
    A = np.block([[0 * one, one], [(near - np.diag(near.sum(axis=0))) * stiffness / mass, -one * damping / mass]])
    return A, eye(2 * count)[:, [count, -1]] * [1 / mass, -1 / mass], eye(2 * count), eye(2)


EXAMPLES = {
    "1.1": lambda: ([[0, 1], [0, 0]], [[0], [1]], [[1, 0], [0, 2]], [[1]]),
    "1.2": lambda: ([[4, 3], [F("-4.5"), F("-3.5")]], [[1], [-1]], outer(3, 2), [[1]]),
    "2.1": nearly_unstabilisable,
    "2.2": nearly_singular_weight,
    "2.3": ill_conditioned,
    "2.4": nearly_singular_hamiltonian,
    "2.5": h_infinity,
    "2.6": badly_scaled,
    "2.7": magnetic_tape,
    "2.8": poorly_separated,
    "3.1": vehicles,
    "3.2": circulant,
    "4.1": integrators,
    "4.2": heat_flow,
    "4.3": springs,
}


def case(example):
    """The example as a user would write it."""
    A, B, Q, R = ([[str(x) for x in row] for row in np.array(each, dtype=object).tolist()] for each in example)
    n, m = len(A), len(R)
    return lemmalab.case(
        "dynamic-game",
        time="continuous",
        solution="optimal",
        vars=["n, m: integer in [1, inf)", "A, Q: matrix(n, n)", "B: matrix(n, m)", "R: matrix(m, m)"],
        state="x: vector(n)",
        control="u: vector(m)",
        dynamics="A @ x + B @ u",
        cost="x @ Q @ x + u @ R @ u",
        data={"n": n, "m": m, "A": A, "B": B, "Q": Q, "R": R},
    )


def by_the_sign_function(example):
    """X from Newton's iteration for the sign of the Hamiltonian matrix, at 400 bits."""
    A, B, Q, R = map(exactly, example)
    n, G = A.nrows(), B * R.solve(B.transpose())

    def array(matrix):
        return np.array(matrix.tolist())

    with ctx.workprec(400):
        Z = arb_mat(np.block([[array(A), array(-G)], [array(-Q), array(-A.transpose())]]).tolist()).mid()
        one = arb_mat(eye(2 * n).tolist())
        for _ in range(200):
            inverse = Z.solve(one, algorithm="approx")
            size, other, change = (max(abs(x.mid()) for x in each.entries()) for each in (Z, inverse, Z - inverse))
            if change < size * 1e-70:
                break
            scale = (other / size).sqrt().mid()
            Z = ((Z * scale + inverse / scale) / 2).mid()
        # The stable subspace, which the columns of (I; X) span, is the kernel of Z + I.
        left, right = (arb_mat(each.tolist()) for each in np.hsplit(array(Z + one), 2))
        X = (right.transpose() * right).solve(-right.transpose() * left, algorithm="approx")
    return array(X).astype(float)
