"""Functions of probability vectors and of policies."""

import numpy as np

from lemmalab.verify.numerics.batched_linear import Batch, only, total
from lemmalab.verify.numerics.values.rule import Rule


def _divergence(p: Batch, q: Batch) -> Batch:
    return total(only((p >= 0) & (q >= 0), np.where(p > 0, p * np.log(p / q), 0)))


def _softmax(x: Batch) -> Batch:
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return weights / total(weights)


def _projection(x: Batch) -> Batch:
    means = (np.cumsum(-np.sort(-x, axis=1), axis=1) - 1) / np.arange(1, x.shape[1] + 1)[:, None]
    return np.maximum(x - means.max(axis=1, keepdims=True), 0)


def _policy_matrix(policy: Batch) -> Batch:
    states = policy.shape[1]
    return (np.eye(states)[:, :, None] * policy[:, :, None, :]).reshape(len(policy), states, -1)


RULES = {
    "kl": Rule(_divergence, has_poles=True),
    "entropy": Rule(lambda p: -_divergence(p, np.ones_like(p))),
    "softmax": Rule(_softmax),
    "logsumexp": Rule(lambda x: np.logaddexp.reduce(x, axis=1, keepdims=True)),
    "proj_simplex": Rule(_projection),
    "policy_matrix": Rule(_policy_matrix, "none"),
    "rowmax": Rule(lambda q, states: q.reshape(len(q), states.shape[1], -1).max(axis=2, keepdims=True)),
}
