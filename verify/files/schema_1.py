"""Migrating a certificate of schema 1, whose solver candidates were keyed by internal names and English phrases.

This table is a record of what version 0.1.0 could write. It changes only if an id on its right does.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from lemmalab.verify.engine.certificate import CANDIDATES, ORIGINAL_SCHEMA, SCHEMA
from lemmalab.verify.engine.instance import candidate_id

# The name of a quantity, and its id. Those of different models never meet in one certificate.
QUANTITIES = {
    # lqr, lq-zero-sum and lq-game
    "solution": "solution",
    "first gain": "first-gain",
    "least root": "least-root",
    "stabilizing root": "root",
    "gamma_star": "breakdown-level",
    "loop_norm": "loop-norm",
    "plain_norm": "plain-norm",
    "natural run": "natural-run",
    "Gauss-Newton run": "gauss-newton-run",
    "plain run": "plain-run",
    "feedback-nash solution": "feedback-nash",
    "feedback-stackelberg solution": "feedback-stackelberg",
    "open-loop-nash solution": "open-loop-nash",
    "open-loop-stackelberg solution": "open-loop-stackelberg",
    "known equilibria": "known-equilibria",
    "listed_saving": "listed-saving",
    "saving": "saving",
    "response to the given gains": "given-gains",
    # lq-mean-field
    "P": "value",
    "saved_informed": "informed-deviation",
    "dichotomy": "dichotomy",
    "unique_equilibrium": "existence",
    "balanced": "balance",
    # signaling, which also has `solution`
    "recovered rule": "recovered-rule",
    "noiseless_cost": "noiseless-cost",
    "minimax_excess": "minimax",
    "deviation": "deviation",
    "best commitment": "optimistic",
    "pessimistic_value": "pessimistic",
    "classes": "inducible-columns",
    "attainment": "attainment",
    "correlated": "correlated",
    # Markov games
    "mean_field": "mean-field",
    "shapley_value": "shapley-value",
    "Shapley residual": "shapley-residual",
    "maximin loss": "maximin-loss",
    "the fitted Q run": "fitted-q",
    "phi_span": "potential-span",
    "ce_welfare": "ce-welfare",
    "cce_welfare": "cce-welfare",
}

# The phrase for a candidate of a quantity, as a pattern, and its step.
STEPS = {
    r"Riccati solution": "riccati",
    r"solution on what is seen": "observable-part",
    r"(best response|convexity) of player (\d+)": r"\1/\2",
    r"gain": "gain",
    r"root": "riccati",
    r"bracket": "bracket",
    r"peak": "peak",
    r"peak (\d+)": r"peak/\1",
    r"gains and values": "coupled-riccati",
    r"limit of the recursion": "recursion-limit",
    r"roots": "roots",
    r"costate map": "costate-map",
    r"storage function (\d+)": r"storage/\1",
    r"Pi": "riccati",
    r"separating factors": "factors",
    r"weights": "weights",
    r"dual factor": "dual",
    r"(semidefinite|weighted) program": "program",
    r"rule|noiseless rule|deviation": "rule",
    r"noisy stage": "noisy-stage",
    r"(wide|middling|narrow) level, (P|D)\[(\d+), (\d+)\], \+1": r"\1/\2/\3/\4/min",
    r"(wide|middling|narrow) level, (P|D)\[(\d+), (\d+)\], -1": r"\1/\2/\3/\4/max",
    r"column (\d+)": r"column/\1",
    r"column (\d+), (\d+) tied": r"column/\1/tied/\2",
    r"margin of column (\d+)": r"column/\1",
    r"recommendations|correlated equilibria|shaping": "program",
    r"law": "law",
    r"policies": "policies",
    r"stage game, state (\d+)": r"stage-game/state/\1",
    r"agent (\d+), state (\d+)": r"agent/\1/state/\2",
    r"round (\d+), agent (\d+), state (\d+)": r"round/\1/agent/\2/state/\3",
    r"least": "min",
    r"most": "max",
}

_LABEL = re.compile(
    r"(?P<name>[^\[:]+?)(?P<members>\[.*\])?(?: (?P<equilibrium>\d+))?: "
    r"(?P<phrase>[^:]+?)(?P<fallback>, by policy iteration)?"
)


def migrated_label(label: str) -> str:
    """The id of a candidate. A label that version 0.1.0 could not write is kept, and so matches no candidate."""
    parts = _LABEL.fullmatch(label)
    if parts is None or parts["name"] not in QUANTITIES:
        return label
    try:
        members = [str(member) for member in ast.literal_eval(parts["members"] or "[]")]
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return label
    for pattern, template in STEPS.items():
        if match := re.fullmatch(pattern, parts["phrase"]):
            step = match.expand(template).lower().replace(" ", "-")
            if parts["equilibrium"]:
                step = f"{parts['equilibrium']}/{step}"
            if parts["fallback"]:
                step += "/policy-iteration"
            return candidate_id(QUANTITIES[parts["name"]], step, members)
    return label


# In lq-zero-sum the first gain of policy gradient depended on `--seed`. These two verdicts are true of any gain that
# gives them, so the gain becomes part of the case.
_TRUE_OF_THE_STORED_RUN = (("lq.implicit-regularization", "certified"), ("lq.plain-gradient-stays-robust", "refuted"))
_FIRST_GAIN = "first gain: gain"


def migrated(document: Mapping[str, Any]) -> dict[str, Any]:
    """The same certificate in the current schema. The key `ORIGINAL_SCHEMA` says that it was written in schema 1."""
    case, witness = dict(document["case"]), dict(document["witness"])
    if isinstance(witness.get(CANDIDATES), dict):
        candidates, gradient = dict(witness[CANDIDATES]), case.get("gradient", {})
        has_own_run = (document["claim"], document["verdict"]) in _TRUE_OF_THE_STORED_RUN and _FIRST_GAIN in candidates
        if has_own_run and isinstance(gradient, dict) and gradient.get("K0") is None:
            case["gradient"] = {**gradient, "K0": candidates.pop(_FIRST_GAIN)}
        witness[CANDIDATES] = {migrated_label(label): rows for label, rows in candidates.items()}
    return {**document, "schema": SCHEMA, ORIGINAL_SCHEMA: 1, "case": case, "witness": witness}
