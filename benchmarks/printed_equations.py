"""How many of the equations that papers print for linear-quadratic models are proved, and their slips refuted.

Run it with `python benchmarks/printed_equations.py`. The models are those of tests/lq_games/printed_equations.toml.
"""

import timing  # noqa: F401

# isort: split
import time
import tomllib
from pathlib import Path
from statistics import median

import lemmalab
from lemmalab.verify.engine.check import Request, check_case

MODELS = tomllib.loads((Path(__file__).parents[1] / "tests/lq_games/printed_equations.toml").read_text("utf-8"))


def main() -> None:
    """A time is that of one whole verdict. The first of each model also derives its equations."""
    rows = {"proved": [], "refuted": []}
    for name, model in MODELS.items():
        keys, true = {key: own for key, own in model.items() if key not in ("printed", "slips")}, model["printed"]
        slips = {f"{id} (slip)": true[id].replace(right, wrong) for id, right, wrong in model["slips"]}
        for wanted, claims in (("proved", true), ("refuted", slips)):
            for id, claim in claims.items():
                case = lemmalab.case("dynamic-game", **keys, claim=claim)
                start = time.process_time()
                checked, took = check_case(case, Request()), time.process_time() - start
                rows[wanted].append((f"{name}/{id}", [x.verdict.word for x in checked.results] == [wanted], took))
    for wanted, own in rows.items():
        times, missed = [row[2] for row in own], [row[0] for row in own if not row[1]]
        count = f"{len(own) - len(missed)} of {len(own)} {wanted} on {len(MODELS)} models"
        print(f"{count}; median {median(times):.2f} s, longest {max(times):.1f} s;", *missed)


if __name__ == "__main__":
    main()
