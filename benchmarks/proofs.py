"""The provers: what they prove and how fast, beside z3 at n = 2; and that they prove no damaged statement.

Run it with `python benchmarks/proofs.py`, or name some of: score, z3, damage. The second needs the `benchmark` extra.
"""

from timing import seconds

# isort: split
import argparse
import json
import random
import re
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flint import ctx

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.core.budget import Budget
from lemmalab.verify.engine.instance import Instance, Options
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel.proofs.claims import check_claim
from lemmalab.verify.provers.claims import attempt
from lemmalab.verify.search.stages import search_statement
from lemmalab.verify.search.witnesses import violation

TESTS = Path(__file__).parents[1] / "tests"
KEYS = ("vars", "random", "exists", "let", "assume", "claim", "steps")
# Each is a pattern, and what may be put in its place.
DAMAGE = (
    (r"(?<![\w.\[^])(\d+)(?![\w.\]])", [r"(\1 * 0.99)", r"(\1 * 1.01)", r"(\1 + 1)", r"(\1 / 2)"]),
    (r"\^2", ["", "^3"]),
    (r" \+ ", [" - ", " + 2 * ", " + 0.99 * "]),
    (r" - ", [" + ", " - 1.01 * ", " - 0.5 * "]),
    (r"\.T\b", [""]),
    (r"\b([A-Z]\w*) @", [r"\1.T @"]),
    (r" (<=|<<) ", [r" \1 0.99 * ", r" \1 -", " < "]),
    (r" (>=|>>) ", [r" \1 1.01 * ", r" \1 2 * ", " > "]),
    (r"lambda_min|sigma_min", ["lambda_max"]),
    (r"lambda_max", ["lambda_min"]),
    (r", 2\)", [", 'fro')", ", 1)", ", inf)"]),
    (r"\bps?d\(", ["symmetric(", "psd("]),
    (r"positive|real in [\[(].*", ["real", "real in [0, inf)", "real in (0, 2]"]),
    (r"simplex|stochastic", ["vector", "matrix"]),
)


def labelled(truth: bool) -> Iterator[tuple[str, str, dict]]:
    """The set, the name and the lines of each statement with this label."""
    for name in ("steps", "reference", "papers", "unseen_steps"):
        labels = json.loads((TESTS / "statements" / name / "labels.json").read_text(encoding="utf-8"))
        for title, label in labels.items():
            if label.get("true") == truth and (name != "papers" or not truth or label.get("routine_proof")):
                yield name, title, tomllib.loads((TESTS / "statements" / name / f"{title}.toml").read_text("utf-8"))
    for path in sorted((TESTS / "provers" / "lemmas").glob("*.toml")) if truth else ():
        yield from ((path.stem, each["id"], each) for each in tomllib.loads(path.read_text("utf-8"))["claim"])


def claim_of(lines: dict):
    return lemmalab.statement(**{key: lines[key] for key in KEYS if key in lines}).written[-1].provable


def score() -> None:
    """The time of a proof includes reading the statement, and that of a check includes reading the JSON."""
    attempt(claim_of({"vars": ["x, y: vector(2)"], "claim": "2 * x @ y <= x @ x + y @ y"}))  # imports
    for truth in (True, False):
        sets: dict[str, list] = {}
        for name, title, lines in labelled(truth):
            start = time.process_time()
            proof = attempt(claim := claim_of(lines)).proof
            took, text = time.process_time() - start, json.dumps(proof)
            check = proof is not None and seconds(lambda c=claim, t=text: check_claim(c, json.loads(t)), tries=1)[0]
            sets.setdefault(name, []).append((title, proof is not None, took, check))
        for name, rows in sets.items():
            proved = [row for row in rows if row[1]]
            print(f"{name}, {truth}: {len(proved)} of {len(rows)} proved", end="; ")
            if proved:
                finding, checking = (np.median([row[column] for row in proved]) for column in (2, 3))
                print(f"median {finding:.2f} s, check {1000 * checking:.0f} ms", end="; ")
            print(
                f"longest {max(row[2] for row in rows):.1f} s;",
                *(row[0] for row in rows if row[1] != truth),
                flush=True,
            )


def beside_z3() -> None:
    """The same statements entry by entry, with every size 2 and ten seconds each."""
    from entrywise import z3_verdict

    words, times = Counter(), []
    for name, _, lines in labelled(True):
        if name in ("steps", "reference"):
            word, took = z3_verdict(claim_of(lines).sequent, size=2, most_seconds=10)
            words[word] += 1
            times += [took] if word == "proved" else []
    print(f"z3 at n = 2: {dict(words)}; median {np.median(times):.2f} s for a proof")


def damaged(lines: dict, rng: random.Random) -> dict:
    """With a hypothesis dropped, or one change to one line."""
    lines = {key: [own] if isinstance(own, str) else list(own) for key, own in lines.items() if key in KEYS}
    if lines.get("assume") and rng.random() < 0.1:
        del lines["assume"][rng.randrange(len(lines["assume"]))]
        return lines
    places = [
        (key, position, found, options)
        for key, own in lines.items()
        for position, line in enumerate(own)
        for pattern, options in DAMAGE
        for found in re.finditer(pattern, line)
        for _ in range(3 if key == "claim" else 1)
    ]
    key, position, found, options = rng.choice(places)
    lines[key][position] = (
        found.string[: found.start()] + found.expand(rng.choice(options)) + found.string[found.end() :]
    )
    return lines


def has_witness(claim, budget: int) -> bool:
    """Whether the search alone finds a point at which the kernel confirms a violation."""
    view = Instance(lemmalab.statement(vars=["x: real"], claim="x == x"), Options(budget=budget)).view
    with ctx.workprec(256):
        points = search_statement(claim.statement, view, lambda: True).points  # so that it stops early
        return any(violation(claim.statement, each, view, Budget()) for each in points)


def damage(count: int, seed: int) -> None:
    """Each false statement goes to the provers, and its true original's proof goes to the checker."""
    rng, seen, tally = random.Random(seed), set(), Counter()
    originals = [(lines, attempt(claim_of(lines)).proof) for _, _, lines in labelled(True) if "exists" not in lines]
    originals = [(lines, proof) for lines, proof in originals if proof is not None and "O(" not in str(lines["claim"])]
    for _ in range(20 * count):
        original, proof = rng.choice(originals)
        if tally["false"] == count or (text := json.dumps(lines := damaged(original, rng))) in seen:
            continue
        seen.add(text)
        try:
            claim = claim_of(lines)
        except InvalidInput:
            continue
        if not has_witness(claim, 1500):
            tally["no witness"] += 1
            continue
        if tally["false"] % 25 == 0:
            print(f"so far: {dict(tally)}", flush=True)
        tally["false"] += 1
        if attempt(claim).proof is not None:
            tally["PROVED"] += 1
            print("proved:", text, flush=True)
        try:
            check_claim(claim, proof)
        except Rejected:
            continue
        tally["ACCEPTED"] += 1
        print("accepted:", text, flush=True)
    print(f"damaged from {len(originals)} proved statements: {dict(tally)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["score", "z3", "damage"])
    parser.add_argument("--count", type=int, default=2000, help="false statements to make")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for part in given.parts:
        {"score": score, "z3": beside_z3, "damage": lambda: damage(given.count, given.seed)}[part]()
