"""Mean-field cases for tests, as documents and as plain numpy arrays."""

from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.linalg

from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case, parse_case

REFERENCE = Path(__file__).parent / "mean_field" / "reference"
CASES = BUNDLED / "mean-field"

SCALAR = """model = "lq-mean-field"
[[population]]
name = "a"
A = 0.5
B = 1
Q = 1
CU = 1
W = 1
"""


def document(name):
    return load_case(REFERENCE / f"{name}.toml").document()


def case(name, **learning):
    return parse_case({**document(name), "learning": learning}, name)


def verdict(of, claim):
    return Judge(of)(of.claim(claim)).verdict


def random_document(rng, L=3, m=2, inputs=(1, 3, 2), coupling=0.3, growth=0.6):
    """Unequal input dimensions, weights that do not commute, and a graph that is neither complete nor symmetric."""

    def entries(*shape):
        return np.round(rng.uniform(-1, 1, shape), 2)

    def definite(size, scale=1.0, floor=0.3):
        root = entries(size, size)
        product = scale * (root @ root.T + floor * np.eye(size))
        return ((product + product.T) / 2).tolist()

    populations = []
    for i in range(L):
        A, p = entries(m, m), inputs[i % len(inputs)]
        A *= growth / max(np.linalg.norm(A, 2), 0.1)
        weights = {"Q": definite(m), "CU": definite(p), "W": definite(m), "omega": definite(m), "CZ": definite(m, 0.2)}
        populations.append({"name": f"p{i}", "A": A.tolist(), "B": entries(m, p).tolist(), "N": 2 + i, **weights})
    couplings = [
        {"from": f"p{i}", "to": f"p{j}", "CZ": definite(m, coupling, 0.01), "beta": entries(m).tolist()}
        for i in range(L)
        for j in range(L)
        if i != j and (j == (i + 1) % L or rng.random() < 0.3)
    ]
    return {"model": "lq-mean-field", "population": populations, "coupling": couplings}


def arrays(of):
    """Each population's data in floats, with CZ and beta listed by population."""

    def floats(rows):
        return np.array([[float(Fraction(entry)) for entry in row] for row in rows])

    agents = []
    for own in of.data.population:
        m = len(own.A)
        links = [of.data.links.get((own.name, other.name)) for other in of.data.population]
        CZ = [floats(link.CZ) if link else np.zeros((m, m)) for link in links]
        CZ[len(agents)] = floats(own.CZ) if own.CZ else np.zeros((m, m))
        beta = [floats(link.beta).ravel() if link and link.beta else np.zeros(m) for link in links]
        data = {key: floats(getattr(own, key)) for key in ("A", "B", "Q", "CU", "W")}
        agents.append(
            SimpleNamespace(name=own.name, N=own.N, CZ=CZ, beta=beta, omega=floats(own.omega or own.W), **data)
        )
    return agents


def extended(agents, l, F):
    """Abar, Bbar, Qbar, betabar and Sig of the drifted LQR, dense."""
    own, L, m = agents[l], len(agents), len(agents[l].A)
    errors = np.hstack([np.tile(np.eye(m), (L, 1)), -np.eye(m * L)])
    Q = errors.T @ scipy.linalg.block_diag(*own.CZ) @ errors
    Q[:m, :m] += own.Q
    return SimpleNamespace(
        A=scipy.linalg.block_diag(own.A, F),
        B=np.vstack([own.B, np.zeros((m * L, own.B.shape[1]))]),
        Q=Q,
        beta=np.concatenate([np.zeros(m), *(-beta for beta in own.beta)]),
        Sig=scipy.linalg.block_diag(own.W, *(agent.omega for agent in agents)),
        CU=own.CU,
    )


def dense_cost(system, K, offset, C):
    closed = system.A - system.B @ K
    covariance = scipy.linalg.solve_discrete_lyapunov(closed, system.Sig)
    drift = np.concatenate([np.zeros(len(closed) - len(C)), C]) - system.B @ offset
    x = np.linalg.solve(np.eye(len(closed)) - closed, drift)
    u, error = K @ x + offset, x - system.beta
    return np.trace((system.Q + K.T @ system.CU @ K) @ covariance) + error @ system.Q @ error + u @ system.CU @ u
