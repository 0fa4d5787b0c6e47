"""The solutions of Stein, Lyapunov and Riccati equations, and series over the powers of a stable matrix."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from lemmalab.verify.kernel import continuous, control, scalars, series
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.lq import existence, regulator
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined


def stable_root(
    A: Matrix, B: Matrix, Q: Matrix, R: Matrix, propose: Callable[[Regulator], Candidate[Matrix]], *, continuous: bool
) -> Matrix:
    """Encloses the stabilising solution of the Riccati equation, near an untrusted approximation."""
    problem = Regulator.plain(A, B, Q, R, continuous=continuous)
    try:
        return propose(problem).checked_by(partial(regulator.enclose, problem)).P
    except Undecided:
        if A.exact and B.exact and not existence.is_stabilisable(problem):
            raise Undefined("a Riccati equation whose input cannot move an unstable mode") from None
        if A.exact and Q.exact and existence.stable_roots(problem, control.unreachable_modes(A.T, Q)).on:
            raise Undefined("a Riccati equation whose weight misses a mode on the boundary of stability") from None
        raise


RICCATI: Mapping[str, Callable[..., Matrix]] = {  # these take a solver after their operands
    "dare": partial(stable_root, continuous=False),
    "care": partial(stable_root, continuous=True),
}
VALUES: Mapping[str, Callable[..., Any]] = {
    "stein": series.stein,
    "dlyap": series.dlyap,
    "stabilizable": lambda A, B: scalars.exact(control.is_stabilisable(A, B)),
    "power_norms": series.power_norms,
    "series": series.PowerNorms.series,
    "weighted_series": series.PowerNorms.weighted_series,
    "spectral_abscissa": continuous.spectral_abscissa,
    "expm": continuous.expm,
    "logm": continuous.logm,
    "lyap": continuous.lyap,
}
