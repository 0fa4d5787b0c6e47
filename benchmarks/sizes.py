"""Every model and command through the public interface, at a usual size and at ten times that, on fresh random data.

Run it with `python benchmarks/sizes.py [--seed N] [--size N] [--only peers|commands] [MODEL...]`.
The first table sets `lemmalab.case` and `lemmalab.solve` against another library's unchecked answer, which must agree.
The second times whole commands on a case file with `.npy` matrices, start-up included, and gives their peak memory.
Times are CPU time on one core.
"""

from timing import LEMMALAB, command, seconds

import argparse
import json
import secrets
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import tomlkit
from instances import MODELS, Draws

# The key that a sweep varies, with its range, for a model of each kind.
SWEEPS = {
    "lqr": "discount=0.5:0.9:3",
    "lq-zero-sum": "gamma=1200:4800:3",
    "markov-game": "T=10:40:3",
    "lq-mean-field": "N=10:1000:3",
}
# The options of `run` for each model that has an algorithm. The mean-field experiment is cut to two outer iterations.
RUNS = dict.fromkeys(["lq-game", "lq-zero-sum", "quadratic-game", "markov-game", "congestion-game"], "")
RUNS |= {"networked-mdp": "", "tabular-mfg": "", "online-signaling": "", "lq-mean-field": "--rounds 2"}


def beside_peer(model: str, keys: dict) -> str:
    """The peer and its time, our time, and their ratio; nothing if there is no peer."""
    from peers import PEERS

    import lemmalab

    if model not in PEERS:
        return ""
    warnings.simplefilter("ignore")
    library, quantity, peer = PEERS[model]

    def ours() -> object:
        value = lemmalab.solve(lemmalab.case(model, **keys))[quantity]
        return list(value.values()) if isinstance(value, dict) else value

    theirs = np.ravel(peer(**keys))
    np.testing.assert_allclose(np.ravel(ours()), theirs, atol=1e-3 * np.abs(theirs).max())  # SCS has 4 digits
    base, own = seconds(partial(peer, **keys), ours, tries=3)
    return f"`{quantity}` by {library} | {1000 * base:.3g} | {1000 * own:.3g} | {own / base:.2g}"


def saved(value: object, folder: Path) -> object:
    """The value as a case file has it, with each array in a file of its own."""
    if isinstance(value, np.ndarray):
        np.save(folder / (name := f"{len(list(folder.iterdir()))}.npy"), value)
        return {"file": name}
    if isinstance(value, dict):
        return {key: saved(each, folder) for key, each in value.items()}
    return [saved(each, folder) for each in value] if isinstance(value, list) else value


def commands(model: str, keys: dict) -> str:
    """The time of each command, the peak memory of all, and what was left undecided."""
    lines = {
        "solve": model != "statement" and "case.toml",
        "check": "case.toml -j1 --out out",
        "recheck": "out",
        "derive": "case.toml -j1 -o case.tex",
        "falsify": model in ("statement", "dynamic-game") and "case.toml -j1",
        "sweep": model in SWEEPS and f"case.toml -j1 --vary {SWEEPS[model]}",
        "run": model in RUNS and f"case.toml -j1 --runs 1 {RUNS[model]}",
    }
    cells, peak, undecided = [], 0, []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.toml").write_text(tomlkit.dumps({"model": model, **saved(keys, Path(folder))}), "utf-8")
        for name, rest in lines.items():
            if not rest:
                cells.append("")
                continue
            ran = command([LEMMALAB, name, *rest.split(), "--json"], folder)
            reply, peak = json.loads(ran.output), max(peak, ran.megabytes)
            cells.append(f"{ran.seconds:.1f}")
            undecided += [f"`{name}`: {reply['error']['message']}"] if "error" in reply else []
            if name == "check":
                undecided += [f"`{x['claim']}`" for x in reply.get("results", ()) if x["verdict"] == "inconclusive"]
            elif name == "recheck" and ran.code:
                undecided.append("a certificate is rejected")
    return " | ".join([*cells, str(peak), ", ".join(undecided)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--size", type=int, help="this size, in place of the two")
    parser.add_argument("--only", choices=["peers", "commands"])
    given = parser.parse_args()
    print(f"Seed {given.seed}")
    tables = {
        "peers": (beside_peer, "peer | peer, ms | ours, ms | ratio"),
        "commands": (commands, "solve | check | recheck | derive | falsify | sweep | run | peak MB | undecided"),
    }
    for name in [given.only] if given.only else tables:
        measure, heading = tables[name]
        print(f"\n| model | size | {heading} |")
        # A child's peak memory starts from its parent's, so the libraries are loaded in another process.
        with ProcessPoolExecutor(1) as pool:
            for model in given.models:
                what, usual, draw = MODELS[model]
                for size in [given.size] if given.size else [usual, 10 * usual]:
                    if cells := pool.submit(measure, model, draw(Draws(given.seed), size)).result():
                        print(f"| `{model}` | {size} {what} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
