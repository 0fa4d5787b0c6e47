"""The commands and their options. Each imports its module only when it runs, so `--help` loads no numeric library."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lemmalab.verify import errors
from lemmalab.verify.cli.reply import Reply, send
from lemmalab.verify.runs.workers import collect_garbage_rarely, working
from lemmalab.verify.version import __version__

app = typer.Typer(
    help="Prove or refute the lemmas of a theory paper, and derive its model's equations. "
    "Start with `lemmalab new statement -o lemma.toml`.",
    epilog="Exit codes: 0 as expected, 1 contradicted, 2 bad input, 3 undecided, 4 internal error.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option(min=0, help="Seed of all random numbers.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Processes to use.  [default: all cores]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster, and not local processes.")]
Claims = Annotated[list[str] | None, Option("--claim", metavar="ID", help="Only this claim; repeat it for more.")]
Budget = Annotated[int | None, Option(min=1, help="Evaluations in a search.  [default: the file's, or 10 s worth]")]
Evidence = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write certificates, witnesses and a report here.")
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show hypotheses, witnesses and scopes.")]
CaseFile = Annotated[Path, Argument(metavar="CASE", help="A case file, or the name of a bundled case such as chain3.")]


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"lemmalab {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
    json: Annotated[bool, Option("--json", hidden=True)] = False,
) -> None:
    """`main` looks for `--json` itself, since it must be honoured even when the other arguments are wrong."""


@app.command()
def check(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Case files or folders.")] = None,
    claim: Claims = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    budget: Budget = None,
    out: Evidence = None,
    verbose: Verbose = False,
    json: Json = False,
) -> Reply:
    """Judge the claims in your files, or else the bundled ones."""
    from lemmalab.verify.cli import checking

    with working(jobs, scheduler) as workers:
        return checking.check(paths or [], checking.requested(claim or [], seed, budget, out), workers, verbose=verbose)


@app.command()
def falsify(
    subject: Annotated[str, Argument(metavar="ID or FILE", help="A bundled claim, or a statement file.")],
    drop: Annotated[bool, Option("--drop", help="If it is not refuted, search again without each hypothesis.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    budget: Budget = None,
    out: Evidence = None,
    verbose: Verbose = False,
    json: Json = False,
) -> Reply:
    """Search for a counterexample, shrink it and certify it."""
    from lemmalab.verify.cli import checking

    with working(jobs, scheduler) as workers:
        return checking.falsify(subject, checking.requested([], seed, budget, out, drop=drop), workers, verbose=verbose)


@app.command()
def solve(case: CaseFile, json: Json = False) -> Reply:
    """Print a case's solution, with certified error bounds."""
    from lemmalab.verify.cli import solving

    return solving.solve(case)


@app.command()
def derive(
    subject: Annotated[
        str | None,
        Argument(metavar="[TOPIC or PATH]", help="A case adds its numbers; your own claims are judged and printed."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.tex", help="[default: print it]")] = None,
    fragment: Annotated[bool, Option("--fragment", help="Leave out the preamble, for \\input.")] = False,
    check: Annotated[bool, Option("--check", help="Write nothing, and fail if the file is out of date.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    budget: Budget = None,
    json: Json = False,
) -> Reply:
    """Write your lemmas, proofs and equations as LaTeX."""
    from lemmalab.verify.cli import solving

    with working(jobs, None) as workers:
        return solving.derive(subject, output, seed, budget, workers, fragment=fragment, check=check)


@app.command()
def sweep(
    case: CaseFile,
    vary: Annotated[list[str], Option(metavar="KEY=RANGE", help="Such as N=10,100,1000 or epsilon=1e-2:1e-8:4.")],
    claim: Claims = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the figure, and the numbers as CSV and JSON.")
    ] = None,
    json: Json = False,
) -> Reply:
    """Compare observed values and bounds as a parameter varies."""
    from lemmalab.verify.cli import experimenting

    if len(vary) > 1:
        raise errors.InvalidInput("--vary: a sweep varies one key; run one for each")
    with working(jobs, scheduler) as workers:
        return experimenting.sweep(case, vary[0], claim or [], seed, workers, out)


@app.command()
def run(
    cases: Annotated[list[Path], Argument(metavar="CASE...", help="Case files, or names of bundled cases.")],
    runs: Annotated[int, Option(min=1, max=10**4, help="Independent runs for each case.")] = 10,
    rounds: Annotated[int | None, Option(min=1, max=10**4, help="Outer iterations.  [default: the model's]")] = None,
    rollout: Annotated[
        int | None, Option(min=1, max=10**6, metavar="STEPS", help="Use rollouts of this length, not the exact cost.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the figure and the numbers here.")] = None,
    json: Json = False,
) -> Reply:
    """Run a model's learning algorithm, and plot its errors."""
    from lemmalab.verify.cli import experimenting

    with working(jobs, scheduler) as workers:
        return experimenting.run(cases, runs, rounds, rollout, seed, workers, out)


@app.command()
def recheck(
    certificates: Annotated[list[Path], Argument(metavar="CERT...", help="Certificates, or folders of them.")],
    json: Json = False,
) -> Reply:
    """Check certificates again, with no solver."""
    from lemmalab.verify.cli import checking

    return checking.recheck(certificates)


@app.command("list")
def list_claims(json: Json = False) -> Reply:
    """List the bundled claims, models, topics and cases."""
    from lemmalab.verify.cli import browsing

    return browsing.list_claims()


@app.command()
def explain(
    claim: Annotated[str, Argument(metavar="ID", help="A claim such as mfg.prop1, a pack, a rule, or `rules`.")],
    json: Json = False,
) -> Reply:
    """Show a bundled claim, a notation pack or a prover's rule."""
    from lemmalab.verify.cli import browsing

    return browsing.explain(claim)


@app.command()
def new(
    model: Annotated[str, Argument(metavar="MODEL", help="Such as statement, dynamic-game or lqr; see `list`.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.toml", help="[default: print it]")] = None,
    json: Json = False,
) -> Reply:
    """Write a commented case file to start from."""
    from lemmalab.verify.cli import browsing

    return browsing.new(model, output)


def execute(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code. No failure escapes as a traceback."""
    try:
        reply = typer.main.get_command(app).main(arguments or ["--help"], "lemmalab", standalone_mode=False)
    except errors.LemmalabError as error:
        reply = Reply(failures=[error])
    except typer.TyperException as error:
        reply = Reply(failures=[errors.InvalidInput(f"{error.format_message().rstrip('.')}. Try --help.")])
    except typer.Abort:
        return errors.INTERRUPTED
    except Exception as error:
        reply = Reply(failures=[errors.internal(error, "lemmalab")])
    return send(reply, as_json="--json" in arguments) if isinstance(reply, Reply) else reply


def main() -> None:
    """The entry point."""
    # Threads in linear algebra change its last bits, and workers have none.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_garbage_rarely()
    code = execute(sys.argv[1:])
    gc.freeze()  # spares a last pass over all objects
    sys.exit(code)
