"""The record that the engine finds, and a statement as a claim."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import ForAll
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language import conditions
from lemmalab.theory.language.statement import Statement, read_statement
from lemmalab.verify.engine.family import Family, Quantity, Written, template
from lemmalab.verify.engine.instance import View
from lemmalab.verify.files.fields import Table
from lemmalab.verify.kernel.evidence import Finding, Trials
from lemmalab.verify.kernel.scalars import Undefined

# With spaces, so that no variable can have these names.
_search = Symbol("the search", "", "points that a search found")
_proved = Symbol("the proof", "", "the statement is proved")


class Lines(Table):
    """The keys of a statement file."""

    vars: tuple[str, ...]
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    claim: str


def _unset(view: View) -> None:
    raise Undefined("a variable has no value")


def _written(statement: Statement, shown: Callable[[], Statement]) -> Written:
    @cache
    def proof() -> list[Derivation] | None:
        from lemmalab.verify.provers.statements import prove

        return prove(statement)

    def proved(view: View) -> Finding:
        derivations = proof() or []
        steps = [step for derivation in derivations for step in derivation.steps]
        needs = dict.fromkeys(f"side condition: {text}" for step in steps for text in step.side_conditions)
        methods = "; ".join(dict.fromkeys(derivation.title for derivation in derivations))
        return Finding(bool(derivations), methods, notes=("wherever both sides are defined", *needs))

    def search(view: View) -> Trials:
        from lemmalab.verify.search.stages import search_statement

        searches = view.instance.searches
        if _search.name not in searches:
            searches[_search.name] = search_statement(statement, view, lambda: proof() is not None)
        return searches[_search.name].trials()

    def without(position: int) -> Written:
        def dropped(whole: Statement) -> Statement:
            return replace(whole, assumptions=whole.assumptions[:position] + whole.assumptions[position + 1 :])

        return _written(dropped(statement), lambda: dropped(shown()))

    variables = tuple(variable.symbol for variable in statement.variables)
    body = conditions.provided(conditions.premises(statement), conditions.conclusion(statement.claim))
    whole = tuple(variable.symbol for variable in statement.variables if variable.kind == "integer")
    text = "; ".join(link.text for link in statement.claim)
    claim = Claim(
        "claim",
        "your statement",
        text,
        "theorem",
        "yours",
        None,
        (),
        ForAll(variables, _search, body, _proved, whole),
        (),
    )
    quantities = (
        *(Quantity(symbol, _unset) for symbol in variables),
        Quantity(_search, search, floating=True),
        Quantity(_proved, proved),
    )
    return Written(claim, quantities, statement, shown, proof, without)


def _read(lines: Lines) -> Written:
    read = partial(read_statement, lines.vars, lines.let, lines.assume, lines.claim)
    return _written(conditions.prepared(read()), partial(read, as_written=True))


_FAMILY = Family(
    model="statement",
    title="A lemma of your own",
    schema=Lines,
    template=template(__package__, "statement"),
    written=_read,
    extent="the admissible points that were tried",
    precisions=(128, 256, 512, 2048),
)
FAMILIES = (_FAMILY,)
