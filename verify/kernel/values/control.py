"""The solutions of Stein, Lyapunov and Riccati equations, and series over the powers of a stable matrix."""

from collections.abc import Callable, Mapping
from typing import Any

from lemmalab.verify.kernel import continuous, control, riccati, roots, scalars, series
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined


def dare(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, propose: Callable[..., Candidate[Matrix]]) -> Matrix:
    """Encloses the stabilising solution of the Riccati equation, near an untrusted approximation."""
    try:
        return riccati.enclose_stabilising(A, B, Q, R, propose(A, B, Q, R))
    except Undecided:
        if A.exact and B.exact and not control.is_stabilisable(A, B):
            raise Undefined("a Riccati equation whose input cannot move an unstable mode") from None
        if A.exact and Q.exact and roots.count_roots(control.unreachable_modes(A.T, Q)).on:
            raise Undefined("a Riccati equation whose weight misses a mode on the boundary of stability") from None
        raise


def care(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, propose: Callable[..., Candidate[Matrix]]) -> Matrix:
    """The same in continuous time."""
    return dare(*continuous.discretised(A, B, Q, R), propose)


RICCATI: Mapping[str, Callable[..., Matrix]] = {"dare": dare, "care": care}  # these take a solver after their operands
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
