"""`lemmalab.to_sympy`, and the lines that `lemmalab.statement` makes of sympy relations."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import sympy

from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import ShapeError
from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.builtins import FUNCTIONS
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.statement import Statement, StatementError
from lemmalab.theory.language.syntax import LanguageError, Parser
from lemmalab.verify.engine.case import Case
from lemmalab.verify.equations import Equation
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import load_case, locate
from lemmalab.verify.sympy_bridge import from_sympy
from lemmalab.verify.sympy_bridge.to_sympy import ToSympy


@contextmanager
def reading(key: str) -> Iterator[None]:
    """Puts the key before the message of a fault."""
    try:
        yield
    except StatementError as error:
        place = key if error.location[0] == "claim" else error.location[0]
        raise InvalidInput(f"{place}: {error}") from None
    except (InvalidInput, LanguageError, ShapeError) as error:
        raise InvalidInput(f"{key}: {error}") from None
    except RecursionError:
        raise InvalidInput(f"{key}: is nested too deeply") from None


def check_lines(**keys: Any) -> None:
    """Raises `InvalidInput` unless each is a list of strings."""
    for key, lines in keys.items():
        if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
            raise InvalidInput(f"{key}: must be a list of lines of text, as in a statement's file")


def _of_statement(statement: Statement) -> ToSympy:
    return ToSympy(statement.sides, statement.variables)


def _of_text(text: str, variables: Sequence[str], let: Sequence[str]) -> Any:
    with reading("formula"):
        parser = Parser(text)
        node = parser.expression()
        is_predicate = node.kind == "call" and node.text == "stabilizable"
        is_relation = is_predicate or node.kind in ("relation", "and", "or", "not")
        parser.finish()
        value = f"({text})" if node.kind == "cases" else text
        statement = read_statement(variables, let, (), text if is_relation else f"{value} == {value}")
    translator = _of_statement(statement)
    return translator.line(statement.claim) if is_relation else translator.formula(statement.claim[0].left)


def _of_case(case: Case, claim: str | None) -> Any:
    chosen = [each for each in case.written if claim in (None, each.claim.id)]
    if len(chosen) != 1:
        own = ", ".join(each.claim.id for each in case.written) or "it has none"
        raise InvalidInput(f"{case.name}: to_sympy needs claim= with the id of one of the case's own claims: {own}")
    return _of_statement(chosen[0].statement).line(chosen[0].statement.claim)


def to_sympy(
    subject: str | Term | Proposition | Step | Equation | Case | PathLike[str],
    *,
    vars: Sequence[str] = (),
    let: Sequence[str] = (),
    claim: str | None = None,
) -> Any:
    """A sympy expression or relation. A vector becomes a matrix of one column.

    The subject is a formula or a relation, which may be text over `vars` and `let`; an equation of `derive`; or a
    statement or a case, whose own `claim` is taken without its hypotheses. A rejected step is refused.
    """
    check_lines(vars=vars, let=let)
    if (vars or let) and not isinstance(subject, str):
        raise InvalidInput("vars and let go with a formula that is given as text")
    if claim is not None and not isinstance(subject, Case | PathLike):
        raise InvalidInput("claim goes with a case, or with the Path of one")
    match subject:
        case str():
            return _of_text(subject, vars, let)
        case PathLike():
            return _of_case(load_case(locate(Path(subject))), claim)
        case Case():
            return _of_case(subject, claim)
        case Equation(rejected=True) | Step(check="rejected"):
            raise InvalidInput("this step was rejected, or rests on one that was; sympy would not show that")
        case Equation():
            sides = [side for step in subject.derivation.steps for side in (step.statement.left, step.statement.right)]
            return ToSympy(sides).relation(subject.step.statement)
        case Step():
            return to_sympy(subject.statement)
        case Proposition():
            return ToSympy([subject.left, subject.right]).relation(subject)
        case Term():
            return ToSympy([subject]).formula(subject)
    raise InvalidInput(f"to_sympy takes a formula, an equation or a statement, but has a {type(subject).__name__}")


def _check_relation(relation: Any) -> None:
    if isinstance(relation, bool) or relation is sympy.true or relation is sympy.false:
        raise InvalidInput(
            f"is already {relation}: sympy decides a relation as it is built, if it can, and == compares two "
            "expressions as they stand; write Le(a, b, evaluate=False) or Eq(a, b, evaluate=False)"
        )
    if not isinstance(relation, sympy.Basic) or isinstance(relation, Term):
        raise InvalidInput(f"needs text or a sympy relation, but has a {type(relation).__name__}")


def statement_lines(variables: Sequence[str] | None, let: Sequence[str], assume: Sequence[Any], claim: Any) -> Any:
    """The keys of a statement file. With no `variables`, they are declared from the symbols."""
    check_lines(vars=() if variables is None else variables, let=let)
    relations = []
    for key, line in (*(("assume", line) for line in assume), ("claim", claim)):
        if not isinstance(line, str):
            with reading(key):
                _check_relation(line)
            relations.append(line)
    with reading("vars"):
        variables = from_sympy.declarations(relations) if variables is None else variables
        declared = read_statement(variables, (), (), "0 == 0").variables
        writer = from_sympy.FromSympy(declared)
        for symbol in from_sympy.free_symbols(relations, [each.symbol.name for each in declared]):
            writer.check(symbol)
    with reading("let"):
        for name in (Parser(line).name() for line in let):
            if name.text in (*FUNCTIONS, "norm", "block", "stabilizable"):
                name.fail("a definition may not hide a function that a sympy relation could use; rename it")
    with reading("assume"):
        assume = [text for line in assume for text in ([line] if isinstance(line, str) else writer.lines(line))]
    with reading("claim"):
        claim = claim if isinstance(claim, str) else writer.chain(claim)
    return {"vars": variables, "let": [*writer.let, *let], "assume": assume, "claim": claim}
