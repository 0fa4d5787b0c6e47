"""Finds the proofs of the bundled derivations' deduced steps, and stores them in `theory/arguments/proofs.json`.

Run `python -m lemmalab.verify.provers.derivations [TOPIC...]` after changing such a step. A stored proof that still
checks is kept. With no topic named, those that no step needs are dropped.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from lemmalab.theory.arguments import stored
from lemmalab.theory.arguments.builder import Hint, Instance, Replay, Subgoal
from lemmalab.theory.arguments.sequents import Task, changed
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Term
from lemmalab.theory.deduction.inference import Inference, written
from lemmalab.verify.engine.family import families
from lemmalab.verify.provers.prover import EXHAUSTIVE, SEARCH, Prover

_FOR_GOAL = 6 * SECOND


def _shown(prover: Prover, goal: Proposition) -> list[Inference]:
    with prover.within(_FOR_GOAL):
        if found := prover.prove(goal, EXHAUSTIVE):
            return [found]
    return []


def _followed(prover: Prover, task: Task, hint: Hint) -> list[Inference]:
    if isinstance(hint, Instance):
        with prover.within(_FOR_GOAL):
            return prover.apply(hint.rule, SEARCH, **{name: task.written(x) for name, x in hint.values.items()})
        return []
    assert isinstance(hint, Subgoal)
    goal = changed(hint.relation, task.written)
    return _shown(prover, goal) if hint.total is None else _summed(prover, goal, task.written(hint.total))


def _summed(prover: Prover, goal: Proposition, total: Term) -> list[Inference]:
    """Proves that the goal's slack is this total, from as few of the known facts as will do."""
    facts = list(prover.known.values())
    found = prover.by_squares(goal, total, facts)
    for each in facts if found else ():
        if shorter := prover.by_squares(goal, total, [x for x in facts if x is not each]):
            found, facts = shorter, [x for x in facts if x is not each]
    return [found] if found else []


def find(task: Task, hints: Sequence[Hint] = ()) -> Any:
    """A proof of the task's sequent as JSON data, or None."""
    prover, found = Prover(task.sequent, Budget()), list[Inference]()
    for hint in hints:
        for fact in _followed(prover, task, hint):
            prover.learn(fact)
    for goal in task.sequent.goals:
        if not (own := _shown(prover, goal)):
            return None
        found += own
    return json.loads(json.dumps(written(found)))


def _proof(task: Task, hints: Sequence[Hint]) -> Any:
    with suppress(Rejected, KeyError):
        stored.check(task.sequent, proof := stored.proofs()[stored.key(task.sequent)])
        return proof
    return find(task, hints)


def renew(topics: Sequence[str] = ()) -> Iterator[str]:
    """Stores a proof for each deduced step of the topics, or of all, and names the steps for which there is none."""
    builds = {name: build for family in families().values() for name, build in family.topics.items()}
    found = dict(stored.proofs()) if topics else {}
    for name in topics or builds:
        for step in builds[name]().steps:
            for task in step.attempt.tasks if isinstance(step.attempt, Replay) else ():
                if (proof := _proof(task, step.attempt.hints)) is None:  # type: ignore[attr-defined]
                    yield f"no proof was found for step {step.number} of {name} ({step.reason})"
                else:
                    found[stored.key(task.sequent)] = proof
    stored.store(found)


if __name__ == "__main__":
    sys.exit("\n".join(renew(sys.argv[1:])) or 0)
