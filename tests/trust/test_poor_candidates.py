"""A certificate may hold any candidate that passes its check. A poor one may lose a verdict, but never turn it.

`LEMMALAB_SEEDS=20 pytest tests/trust/test_poor_candidates.py` tries more cases, and every stand-in on each.
"""

import math
import os
import re
from collections import defaultdict
from contextlib import suppress
from itertools import chain

import numpy as np
import poor_candidates
import pytest
from flint import ctx
from instances import SAMPLED, drawn

from lemmalab.theory.families.signaling import gaussian
from lemmalab.theory.families.signaling.claims import finite
from lemmalab.verify.engine import programs
from lemmalab.verify.engine.instance import Instance, Options, Stored
from lemmalab.verify.engine.judge import AGAINST, FOR, Judge
from lemmalab.verify.files.case_files import BUNDLED, case_files_in, load_case
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue

_SIDES = dict.fromkeys(FOR, "for") | dict.fromkeys(AGAINST, "against") | {"not-applicable": "not-applicable"}
_THOROUGH = bool(os.environ.get("LEMMALAB_SEEDS"))
_SEEDS = int(os.environ.get("LEMMALAB_SEEDS") or 2)
_MOST_WORK = math.inf if _THOROUGH else 4000  # of the replays of one case
_SLOW = () if _THOROUGH else ("chain3-fine", "chain3", "ring3", "planar2")
_BUNDLED = [load_case(path) for path in case_files_in(BUNDLED) if path.stem not in _SLOW]
_SAMPLED_RUNS = ("mfg.zso-practical",)  # slow, and never certified
_NO_CANDIDATES = (
    *("quadratic-game", "risk-mfg", "stackelberg-mfg", "congestion-game", "networked-mdp"),
    *("online-signaling", "cheap-talk"),
)
_ONE_OF_SEVERAL = (
    gaussian.L,
    gaussian.N,
    gaussian.P,
    gaussian.receiver_cost,
    gaussian.type_weights,
    finite.mixture,
    finite.scheme,
)
_OPTIONS = Options(simulate=False)


@pytest.fixture
def program_of(monkeypatch):
    """The program that each candidate of a linear or semidefinite program was proposed for."""
    known, pack = {}, programs._packed

    def packed(program, proposal):
        candidate = pack(program, proposal)
        known[candidate] = program
        return candidate

    monkeypatch.setattr(programs, "_packed", packed)
    return known


def stored(candidate):
    return rationals.from_json(rationals.to_json(candidate))


def poor(case, label, honest, program_of, rng):
    """Stand-ins for one candidate. Those of other labels are among them, such as another player's or another root."""
    candidate = stored(honest[label])
    if honest[label] in program_of:
        found = list(poor_candidates.for_program(program_of[honest[label]], candidate, rng))
    else:
        found = list(poor_candidates.for_matrix(candidate, rng))
        found += [stored(other) for other in honest.values() if other.shape == candidate.shape][:2]
    if label.endswith("/policies"):
        found += poor_candidates.for_policies(candidate, [player.actions for player in case.data.player])
    if case.family.model == "lqr":
        data = (np.array(getattr(case.data, key), dtype=float) for key in "ABQR")
        found += [root for root in poor_candidates.other_riccati_roots(*data) if root.shape == candidate.shape]
    return list({str(each.rows): each for each in found if each.rows != candidate.rows}.values())


def changes(case, honest, program_of, rng):
    """Sets of replacements, in random order: for one candidate of each kind in turn, and for all of those at once."""
    kinds = {re.sub(r"\d|\[.*?\]", "", label): label for label in rng.permutation(sorted(honest)).tolist()}
    choices = {label: poor(case, label, honest, program_of, rng) for label in kinds.values()}
    found = [{label: each} for label, own in choices.items() for each in own]
    found += [{label: own[rng.integers(len(own))] for label, own in choices.items() if own} for _ in range(2)]
    return [found[k] for k in rng.permutation(len(found))]


def replays(case, claims, most_work, program_of, rng):
    """Each claim with a change, its honest judgement, and the one that `recheck` makes after the change."""
    judge = Judge(case, _OPTIONS)
    first = [(claim, judge(claim)) for claim in claims]
    for bits in {judgement.bits for _, judgement in first if judgement.candidates}:
        honest, work = judge.instances[bits].candidates, 0
        kept = {label: stored(candidate) for label, candidate in honest.items()}
        with ctx.workprec(bits):
            tried = changes(case, honest, program_of, rng)
        for change in tried:
            judges = {}
            for claim, before in first:
                if before.bits == bits and change.keys() & before.candidates.keys():
                    witness = before.verdict.witness
                    again = judges.setdefault(repr(witness), Judge(case, _OPTIONS, Stored(kept | change, witness)))
                    yield claim, change, before, again.at(claim, bits)
            work += sum(each.instances[bits].work for each in judges.values())
            if work > most_work:
                break


def claims_by_setting(case):
    """Claims and their wrong twins. Those of one setting share their candidates."""
    groups = defaultdict(list)
    for claim in (claim for claim in case.usual_claims if claim.id not in _SAMPLED_RUNS):
        for each in (claim, *map(claim.altered, claim.twins)):
            groups[frozenset(each.setting.items())].append(each)
    return groups.values()


def cases(family):
    return (
        *(case for case in _BUNDLED if case.family.model == family.model),
        *(drawn(family, seed) for seed in range(_SEEDS)),
    )


@pytest.mark.parametrize("family", SAMPLED, ids=lambda family: family.model)
def test_no_verdict_changes_sides(family, program_of):
    rng, tried, accepted, decided, turned = np.random.default_rng(0), 0, 0, 0, {}
    for case in cases(family):
        sides, groups = {}, claims_by_setting(case)
        runs = (replays(case, claims, _MOST_WORK / len(groups), program_of, rng) for claims in groups)
        for claim, change, before, after in chain.from_iterable(runs):
            passed = bool(change.keys() & after.candidates.keys())  # only those that passed their check are kept
            tried, accepted = tried + 1, accepted + passed
            decided += passed and after.verdict.word in _SIDES
            for word in (word for word in (before.verdict.word, after.verdict.word) if word in _SIDES):
                if sides.setdefault((claim.id, claim.title), _SIDES[word]) != _SIDES[word]:
                    turned[case.name, claim.id, claim.title, *change] = before.verdict.word, word
    assert not turned
    if family.model not in _NO_CANDIDATES:
        assert accepted >= max(20, tried / 6)
        assert decided  # the finite games, whose programs must be exact, decide only on another optimal vertex


def entries(view, item):
    """Those of each member that has a value, by place."""
    where = view.given(item.setting or {})
    for member in where.each(item.symbol.indices[0]) if item.symbol.indices else [where]:
        value, rigorous = member.read(item.symbol)
        for k, entry in enumerate(value.raw.entries() if isinstance(value, Matrix) else [value]) if rigorous else ():
            yield (item.name, member.place, k), entry


def reported(instance):
    found = {}
    for item in (item for item in instance.case.family.reported if item.symbol not in _ONE_OF_SEVERAL):
        with suppress(NoValue):
            found.update(entries(instance.view, item))
    return found


@pytest.mark.parametrize("family", [f for f in SAMPLED if f.model not in _NO_CANDIDATES], ids=lambda f: f.model)
def test_no_quantity_leaves_its_enclosure(family, program_of, bits):
    """A user's own claim may name any of them."""
    rng, moved = np.random.default_rng(0), set()
    for case in cases(family):
        instance = Instance(case, _OPTIONS)
        true, honest, work = reported(instance), instance.candidates, 0
        for change in changes(case, honest, program_of, rng) if honest else ():
            again = Instance(
                case, _OPTIONS, Stored({label: stored(each) for label, each in honest.items()} | change, {})
            )
            found = reported(again)
            moved |= {(case.name, at[0]) for at in found.keys() & true if found[at] < true[at] or found[at] > true[at]}
            if (work := work + again.work) > _MOST_WORK / 20:
                break
    assert not moved
