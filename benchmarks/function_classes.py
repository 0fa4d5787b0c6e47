"""Ten of PEPit's worked rates: each must stand as published, and be refuted when it is made 1% better.

Run it with `python benchmarks/function_classes.py`, or name some of: rates, speed. It takes about two minutes.
"""

from timing import seconds

# isort: split
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PEPit.examples import composite_convex_minimization as composite
from PEPit.examples import fixed_point_problems as fixed_points
from PEPit.examples import nonconvex_optimization as nonconvex
from PEPit.examples import unconstrained_convex_minimization as convex

import lemmalab

SMOOTH_CONVEX = ("convex(f)", "smooth(f, 1)", "minimizes(xs, f)")
DISTANCE = "norm(x0 - xs)^2"


@dataclass(frozen=True)
class Rate:
    """`measure` <= `constant` * `start` after T steps. `peer` gives PEPit's worst case and its published constant."""

    name: str
    steps: int
    peer: Callable[..., tuple[float, float]]
    let: Sequence[str]
    assume: Sequence[str]
    measure: str
    constant: str
    start: str = DISTANCE
    unknowns: str = "f: function(n)"

    def statement(self, factor: str):
        return lemmalab.statement(
            vars=["n: integer in [1, 8]", self.unknowns, "x0, xs: vector(n)"],
            let=[f"T = {self.steps}", "x[0] = x0", *self.let],
            assume=list(self.assume),
            claim=f"{self.measure} <= {factor} * ({self.constant}) * ({self.start})",
        )

    def solved_by_peer(self) -> tuple[float, float]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return self.peer(n=self.steps, verbose=-1)


def gradient_descent(steps: int) -> Rate:
    return Rate(
        "gradient descent",
        steps,
        lambda **run: convex.wc_gradient_descent(L=1, gamma=1, **run),
        ["x[t+1] = x[t] - grad(f, x[t]) for t in 0..T-1"],
        SMOOTH_CONVEX,
        "f(x[T]) - f(xs)",
        "1 / (4 * T + 2)",
    )


RATES = (
    gradient_descent(5),
    Rate(
        "accelerated gradient",
        5,
        lambda **run: convex.wc_accelerated_gradient_convex_simplified(mu=0, L=1, **run),
        [
            "y[0] = x0",
            "x[t+1] = y[t] - grad(f, y[t]) for t in 0..T-1",
            "y[t+1] = x[t+1] + t / (t + 3) * (x[t+1] - x[t]) for t in 0..T-1",
        ],
        SMOOTH_CONVEX,
        "f(x[T]) - f(xs)",
        "2 / (T^2 + 5 * T + 6)",
    ),
    Rate(
        "optimized gradient",
        5,
        lambda **run: convex.wc_optimized_gradient(L=1, **run),
        [
            "a[0] = 1",
            "a[t+1] = (1 + sqrt(1 + (4 if t < T - 1 else 8) * a[t]^2)) / 2 for t in 0..T-1",
            "y[0] = x0",
            "x[t+1] = y[t] - grad(f, y[t]) for t in 0..T-1",
            "y[t+1] = x[t+1] + ((a[t] - 1) * (x[t+1] - x[t]) + a[t] * (x[t+1] - y[t])) / a[t+1] for t in 0..T-1",
        ],
        SMOOTH_CONVEX,
        "f(y[T]) - f(xs)",
        "1 / (2 * a[T]^2)",
    ),
    Rate(
        "information-theoretic exact method",
        4,
        lambda **run: convex.wc_information_theoretic(mu=0.01, L=1, **run),
        [
            "q = 1 / 100",
            "A[0] = 0",
            "A[t+1] = ((1 + q) * A[t] + 2 * (1 + sqrt((1 + A[t]) * (1 + q * A[t])))) / (1 - q)^2 for t in 0..T-1",
            "b[t] = A[t] / (1 - q) / A[t+1] for t in 0..T-1",
            "d[t] = ((1 - q)^2 * A[t+1] - (1 + q) * A[t]) / (2 * (1 + q + q * A[t])) for t in 0..T-1",
            "z[0] = x0",
            "y[t] = (1 - b[t]) * z[t] + b[t] * x[t] for t in 0..T-1",
            "x[t+1] = y[t] - grad(f, y[t]) for t in 0..T-1",
            "z[t+1] = (1 - q * d[t]) * z[t] + q * d[t] * y[t] - d[t] * grad(f, y[t]) for t in 0..T-1",
        ],
        ("strongly_convex(f, q)", "smooth(f, 1)", "minimizes(xs, f)"),
        "norm(z[T] - xs)^2",
        "1 / (1 + q * A[T])",
    ),
    Rate(
        "subgradient method",
        5,
        lambda **run: convex.wc_subgradient_method(M=1, gamma=(run["n"] + 1) ** -0.5, **run),
        ["x[t+1] = x[t] - grad(f, x[t]) / sqrt(T + 1) for t in 0..T-1"],
        ("convex(f)", "lipschitz(f, 1)", "minimizes(xs, f)", "norm(x0 - xs) <= 1"),
        "min(f(x[t]) for t in 0..T) - f(xs)",
        "1 / sqrt(T + 1)",
        start="1",
    ),
    Rate(
        "proximal point",
        5,
        lambda **run: convex.wc_proximal_point(gamma=3, **run),
        ["x[t+1] = prox(f, 3, x[t]) for t in 0..T-1"],
        ("convex(f)", "minimizes(xs, f)"),
        "f(x[T]) - f(xs)",
        "1 / (12 * T)",
    ),
    Rate(
        "proximal gradient",
        4,
        lambda **run: composite.wc_proximal_gradient(L=1, mu=0.1, gamma=1, **run),
        ["P(z) = f(z) + h(z)", "x[t+1] = prox(h, 1, x[t] - grad(f, x[t])) for t in 0..T-1"],
        ("strongly_convex(f, 0.1)", "smooth(f, 1)", "convex(h)", "minimizes(xs, P)"),
        "norm(x[T] - xs)^2",
        "0.81^T",
        unknowns="f, h: function(n)",
    ),
    Rate(
        "accelerated proximal gradient",
        4,
        lambda **run: composite.wc_accelerated_proximal_gradient_simplified(mu=0, L=1, **run),
        [
            "P(z) = f(z) + h(z)",
            "y[0] = x0",
            "x[t+1] = prox(h, 1, y[t] - grad(f, y[t])) for t in 0..T-1",
            "y[t+1] = x[t+1] + t / (t + 3) * (x[t+1] - x[t]) for t in 0..T-1",
        ],
        ("convex(f)", "smooth(f, 1)", "convex(h)", "minimizes(xs, P)"),
        "P(x[T]) - P(xs)",
        "2 / (T^2 + 5 * T + 2)",
        unknowns="f, h: function(n)",
    ),
    Rate(
        "gradient descent, not convex",
        5,
        lambda **run: nonconvex.wc_gradient_descent(L=1, gamma=1, **run),
        ["x[t+1] = x[t] - grad(f, x[t]) for t in 0..T-1"],
        ("smooth(f, 1)",),
        "min(norm(grad(f, x[t]))^2 for t in 0..T)",
        "4 / (3 * T)",
        start="f(x0) - f(x[T])",
    ),
    Rate(
        "Halpern's iteration",
        5,
        fixed_points.wc_halpern_iteration,
        ["x[t+1] = (x0 + (t + 1) * F(x[t])) / (t + 2) for t in 0..T-1"],
        ("lipschitz(F, 1)", "F(xs) == xs"),
        "norm(x[T] - F(x[T]))^2",
        "4 / (T + 1)^2",
        unknowns="F: operator(n)",
    ),
)


def verdict(rate: Rate, factor: str, budget: int | None = None) -> str:
    (result,) = lemmalab.check(rate.statement(factor), budget=budget)
    return result.verdict.word


def rates() -> None:
    """PEPit's worst case over its published constant shows that the rate is tight."""
    print(f"{'rate':36} {'T':>2}  PEPit / published  as published  1% better")
    for rate in RATES:
        worst, published = rate.solved_by_peer()
        words = verdict(rate, "1"), verdict(rate, "0.99")
        print(f"{rate.name:36} {rate.steps:2}  {worst / published:17.5f}  {words[0]:12}  {words[1]}", flush=True)


def speed() -> None:
    """Ours reads the statement, searches, certifies and writes the witness. PEPit runs with its default solver."""
    rate = gradient_descent(30)
    word, _ = verdict(rate, "0.99"), rate.solved_by_peer()  # so that neither time includes imports
    ours, theirs = seconds(lambda: verdict(rate, "0.99"), rate.solved_by_peer, tries=3)
    print(f"gradient descent at T = 30: {word} in {ours:.2f} s; PEPit {theirs:.2f} s; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("rates", "speed"):
        {"rates": rates, "speed": speed}[part]()
