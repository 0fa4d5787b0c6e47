"""A statement at one size as a problem in real arithmetic for z3, the peer of benchmarks/proofs.py."""

import time
from functools import cache, reduce
from itertools import combinations

import numpy as np
import z3

from lemmalab.theory.algebra.implicit import EQUATIONS, algebraic
from lemmalab.theory.core.terms import Call, Identity, Number, Size, Symbol, Zero
from lemmalab.theory.core.traversal import is_call


class NotPolynomial(Exception):
    """Real arithmetic cannot say it, as with exp and log."""


def determinant(M):
    if len(M) == 1:
        return M[0, 0]
    return sum((-1) ** j * M[0, j] * determinant(np.delete(M[1:], j, axis=1)) for j in range(len(M)))


def semidefinite(M):
    minors = (M[np.ix_(own, own)] for k in range(len(M)) for own in combinations(range(len(M)), k + 1))
    return z3.And(
        *(x == y for x, y in zip(M.flat, M.T.flat, strict=True)), *(determinant(each) >= 0 for each in minors)
    )


class Translation:
    """Each value is an array of z3's reals. What has no formula gets new unknowns, and `defining` constraints."""

    def __init__(self, size):
        self.size, self.defining, self.of = size, [], cache(self._of)

    def shape(self, term):
        return tuple(int(each.subs(dict.fromkeys(each.free_symbols, self.size))) for each in term.shape)

    def unknown(self, shape=(), symmetric=False):
        new = np.array([z3.FreshReal() for _ in range(int(np.prod(shape)))], dtype=object).reshape(shape)
        return np.where(np.tri(*shape, dtype=bool), new, new.T) if symmetric else new[()]

    def equate(self, left, right):
        self.defining += [x == y for x, y in zip(np.ravel(left), np.ravel(right), strict=True)]

    def root(self, square):
        self.defining += [(root := self.unknown()) >= 0, root * root == square]
        return root

    def extreme(self, S, side):
        gap = side * (np.multiply(np.eye(len(S), dtype=int).astype(object), value := self.unknown()) - S)
        self.defining += [semidefinite(gap), determinant(gap) == 0]
        return value

    def _of(self, term):
        if isinstance(term, Number | Size):
            return z3.RealVal(str(term.args[0].subs(dict.fromkeys(term.args[0].free_symbols, self.size))))
        if isinstance(term, Symbol):
            return self.unknown(self.shape(term), term.symmetric)
        if isinstance(term, Identity | Zero) or is_call(term, "ones"):
            entries = (
                np.eye(self.shape(term)[0])
                if isinstance(term, Identity)
                else np.full(self.shape(term), len(term.operands))
            )
            return np.vectorize(lambda x: z3.RealVal(int(x)), otypes=[object])(entries)[()]
        if not isinstance(term, Call):
            raise NotPolynomial
        x, *others = parts = [self.of(each) for each in term.operands]
        larger, smaller = (lambda a, b: z3.If(a > b, a, b)), (lambda a, b: z3.If(a < b, a, b))
        sizes = np.vectorize(z3.Abs, otypes=[object])
        if term.operation in ("inverse", "sqrtm", "dlyap", "dare"):
            return self.solution(term, x)
        if is_call(term, "power") and isinstance(term.operands[1], Number) and term.operands[1].value in range(1, 9):
            return reduce(lambda a, b: a * b, [x] * int(term.operands[1].value))
        rules = {
            "add": lambda: reduce(np.add, parts),
            "negate": lambda: -x,
            "times": lambda: reduce(np.multiply, parts),
            "divide": lambda: np.divide(x, others[0]),
            "matmul": lambda: x @ others[0],
            "dot": lambda: x @ others[0],
            "transpose": lambda: x.T,
            "trace": lambda: np.trace(x),
            "det": lambda: determinant(x),
            "ceil": lambda: -z3.ToReal(z3.ToInt(-x)),
            "abs": lambda: z3.Abs(x),
            "sqrt": lambda: self.root(x),
            "max": lambda: reduce(larger, parts),
            "min": lambda: reduce(smaller, parts),
            "max_entry": lambda: reduce(larger, x),
            "min_entry": lambda: reduce(smaller, x),
            "rowmax": lambda: np.array([reduce(larger, row) for row in x.reshape(len(others[0]), -1)]),
            "norm": lambda: self.root(x @ x if x.ndim == 1 else self.extreme(x.T @ x, 1)),
            "sigma_min": lambda: self.root(self.extreme(x.T @ x, -1)),
            "frobenius": lambda: self.root((x * x).sum()),
            "norm_one": lambda: reduce(larger, np.ravel(sizes(x).sum(axis=0))),
            "norm_infinity": lambda: reduce(larger, sizes(x).reshape(len(x), -1).sum(axis=1)),
            "lambda_max": lambda: self.extreme(x, 1),
            "lambda_min": lambda: self.extreme(x, -1),
            "spectral_radius": lambda: self.radius(np.trace(x), determinant(x)),
            "stabilizable": lambda: z3.RealVal(1),  # `dare` brings its own constraints
        }
        if term.operation not in rules:
            raise NotPolynomial
        return rules[term.operation]()

    def radius(self, trace, det):
        """Of a 2 by 2 matrix."""
        gap = trace * trace - 4 * det
        return z3.If(gap >= 0, (z3.Abs(trace) + self.root(z3.Abs(gap))) / 2, self.root(z3.Abs(det)))

    def solution(self, term, first):
        symmetric = term.operation in ("sqrtm", "dare")
        X = Symbol(f"solution {len(self.defining)} {id(term)}", "", "", term.shape, symmetric=symmetric)
        if term.operation in EQUATIONS:
            self.equate(self.of(X), self.of(EQUATIONS[term.operation](X, *term.operands)))
        elif term.operation == "inverse":
            self.equate(self.of(X) @ first, self.of(Identity(term.shape[0])))
        else:
            self.equate(self.of(X) @ self.of(X), first)
        self.defining += [semidefinite(self.of(X))] if symmetric else []
        return self.of(X)

    def holds(self, proposition):
        left, right = (self.of(algebraic(side)) for side in (proposition.left, proposition.right))
        if proposition.sign == "<<":
            return semidefinite(right - left)
        compare = {"<": lambda a, b: a < b, "<=": lambda a, b: a <= b, "==": lambda a, b: a == b}[proposition.sign]
        return z3.And(*map(compare, np.ravel(left), np.ravel(right)))


def z3_verdict(sequent, size, most_seconds):
    """The outcome, and the CPU time that it took."""
    start, translation, solver = time.process_time(), Translation(size), z3.Solver()
    try:
        hypotheses = [translation.holds(each) for each in sequent.hypotheses]
        solver.add(*hypotheses, z3.Not(z3.And(*map(translation.holds, sequent.goals))), *translation.defining)
    except NotPolynomial:
        return "cannot be stated", 0
    solver.set(timeout=1000 * most_seconds)
    word = {"unsat": "proved", "sat": "a model", "unknown": "undecided"}[str(solver.check())]
    return word, time.process_time() - start
