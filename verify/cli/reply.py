"""What a command gives back, and how it is printed: results on standard output, all else on standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rich.console import Console
from rich.text import Text

from lemmalab.verify import errors
from lemmalab.verify.report.text import plain, wrapped

SCHEMA = 1
_MOST_NAMED = 6


@dataclass(frozen=True)
class Reply:
    """The same result for programs (`record`) and for people (`lines`, or `verbatim` for a file's text)."""

    record: Mapping[str, Any] = field(default_factory=dict)
    lines: Iterable[Text] = ()
    verbatim: str = ""
    code: int = 0
    failures: Sequence[errors.LemmalabError] = ()

    def exit_code(self) -> int:
        """The code that takes precedence."""
        return errors.worst([self.code, *(failure.exit_code for failure in self.failures)])

    def document(self) -> dict[str, Any]:
        """The JSON object. `error` is the failure that decides the exit code, and `errors` lists them all."""
        found = [{"kind": each.kind, "message": str(each), **each.details} for each in self.failures]
        codes = [each.exit_code for each in self.failures]
        failed = {"error": found[codes.index(errors.worst(codes))], "errors": found} if found else {}
        return {"schema": SCHEMA, **self.record, **failed}


def kept_lines(names: Sequence[str]) -> list[Text]:
    """Says which files were set aside."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [wrapped(f"Earlier files were kept as {', '.join(names[:_MOST_NAMED])}{more}.")] if names else []


def send(reply: Reply, *, as_json: bool) -> int:
    """Prints the reply and returns the exit code."""
    console = Console(soft_wrap=True)
    try:
        if as_json:
            print(json.dumps(reply.document(), allow_nan=False), flush=True)
        else:
            print(reply.verbatim, end="", flush=True)
            for line in reply.lines:
                console.print(line)
    except BrokenPipeError:
        console.on_broken_pipe()
    for failure in reply.failures:
        message = "\n  ".join(map(plain, str(failure).split("\n  ")))
        Console(stderr=True, soft_wrap=True).print(Text.assemble(("error: ", "bold red"), message))
    return reply.exit_code()


@contextmanager
def progress(total: int | None) -> Iterator[Callable[..., None]]:
    """A progress bar on a terminal. Call what it yields with a new description, or with nothing after each step."""
    from rich import progress as bars

    console = Console(stderr=True)
    parts = (bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(
        *parts,
        bars.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda text=None: bar.advance(task) if text is None else bar.update(task, description=plain(text))
