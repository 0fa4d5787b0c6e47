"""The zero-sum game in floating point: values, the breakdown level, and the response at each frequency."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lemmalab.verify.families.lq_games.trusted.attenuation import Plant
from lemmalab.verify.kernel.doubles import Array


def is_stable(A: Array) -> bool:
    """Whether a matrix is finite, with spectral radius below 1."""
    return bool(np.isfinite(A).all() and np.abs(np.linalg.eigvals(A)).max() < 1)


@dataclass(frozen=True)
class FloatPlant:
    """The midpoints of a `Plant`."""

    A: Array
    B: Array
    D: Array
    Q: Array
    R: Array
    continuous: bool = False

    @staticmethod
    def of(plant: Plant) -> FloatPlant:
        """The plant, rounded to floats."""
        return FloatPlant(
            plant.A.floats, plant.B.floats, plant.D.floats, plant.Q.floats, plant.R.floats, plant.continuous
        )

    def under(self, K: Array) -> FloatPlant:
        """The closed loop under the gain K, as a plant with no control."""
        return replace(self, A=self.A - self.B @ K, B=0 * self.B, Q=self.Q + K.T @ self.R @ K)

    @np.errstate(all="ignore")
    def value(self, level: float) -> tuple[Array, Array] | None:
        """P and the worst-case loop, by doubling the horizon, if the level seems admissible."""
        reach, one = self.B @ np.linalg.solve(self.R, self.B.T), np.eye(len(self.A))
        A, P = self.A, self.Q
        G = first = reach - self.D @ self.D.T / level
        try:
            if self.continuous:
                return self._continuous_value(G, reach)
            for _ in range(50):
                inverse = np.linalg.inv(one + G @ P)
                A, G, P = A @ inverse @ A, G + A @ inverse @ G @ A.T, P + A.T @ P @ inverse @ A
                if not np.abs(A).max() > 1e-12:
                    F = np.linalg.solve(one + first @ P, self.A)
                    solved = np.abs(self.Q + self.A.T @ P @ F - P).max() <= 1e-6 * np.abs(P).max()
                    concave = np.linalg.eigvalsh(self.D.T @ P @ self.D)[-1] < level
                    return (P, F) if solved and concave and is_stable(F) and is_stable(self.A - reach @ P @ F) else None
        except np.linalg.LinAlgError:
            pass
        return None

    def _continuous_value(self, G: Array, reach: Array) -> tuple[Array, Array] | None:
        """The same, from the stable eigenvectors of the Hamiltonian matrix."""
        poles, vectors = np.linalg.eig(np.block([[self.A, -G], [-self.Q, -self.A.T]]))
        states, costates = np.vsplit(vectors[:, poles.real < -1e-7 * np.abs(poles)], 2)
        P = np.linalg.solve(states.T, costates.T).real
        return (P, self.A - G @ P) if np.linalg.eigvals(self.A - reach @ P).real.max() < 0 else None

    def breakdown(self, admissible: float) -> float:
        """Roughly the least gamma, by bisection below one that is admissible."""
        low, high = admissible * 1e-30, admissible
        for _ in range(52):
            middle = np.sqrt(low) * np.sqrt(high)
            low, high = (middle, high) if self.value(middle * middle) is None else (low, middle)
        return float(high)

    def spectra(self, angles: Array) -> Array:
        """The squared singular values, at each frequency, of the disturbance's response that no control can cancel.

        For a closed loop T they are the eigenvalues of T*T.
        """
        points = 1j * angles if self.continuous else np.exp(1j * angles)
        shifted = points[:, None, None] * np.eye(len(self.A)) - self.A
        response, m = np.linalg.solve(shifted, np.hstack([self.B, self.D])[None].astype(complex)), len(self.R)
        form = response.conj().mT @ self.Q @ response
        saved = form[:, m:, :m] @ np.linalg.solve(self.R + form[:, :m, :m], form[:, :m, m:])
        return np.linalg.eigvalsh(form[:, m:, m:] - saved).astype(float)

    def peak(self) -> tuple[float, float]:
        """The frequency of the greatest such gain that a grid finds, and that gain."""
        poles, grid = np.linalg.eigvals(self.A), np.linspace(0, np.pi, 129)
        if self.continuous:
            rates = np.abs(poles[poles != 0]) if poles.any() else np.ones(1)
            grid = np.append(np.geomspace(rates.min() / 1000, rates.max() * 1000, 129), [0] if poles.all() else [])
        angles = np.unique(np.append(grid, np.abs(poles.imag[poles.real != 0] if self.continuous else np.angle(poles))))
        for _ in range(8):
            heights = self.spectra(angles)[:, -1]
            best = int(heights.argmax())
            angle = angles[best]
            sides = (np.linspace(angle, angles[end], 9) for end in (max(best - 1, 0), min(best + 1, len(angles) - 1)))
            angles = np.unique(np.concatenate(list(sides)))
        return float(angle), float(np.sqrt(max(heights[best], 0)))
