"""The proof of a user's claim for a reader: its lines, and then what it presupposes and what it does not need."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from lemmalab.theory.core.chance import is_draw
from lemmalab.theory.core.derivation import Derivation, Prose
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Term
from lemmalab.theory.deduction.sequent import normal
from lemmalab.theory.latex.proofs import Remark
from lemmalab.verify.kernel.proofs.claims import Provable, constants_of, side_conditions, steps_of, valued
from lemmalab.verify.kernel.proofs.unused import with_unused
from lemmalab.verify.provers.writing.lines import Writer
from lemmalab.verify.provers.writing.names import Names
from lemmalab.verify.provers.writing.steps import Reader
from lemmalab.verify.provers.writing.wording import listed, quoted, sentence


def _remarks(claim: Provable, proof: Any, names: Names) -> Iterator[Prose]:
    links = claim.statement.claim
    conditions = dict.fromkeys(each for link in links for each in side_conditions(claim.statement, link))
    theorem = with_unused(claim, proof)
    variables = {each.symbol for each in claim.statement.variables}
    needed = [
        Prose(each.template, tuple(names.printed(normal(x)) if isinstance(x, Term) else x for x in each.parts))
        for each in conditions
        if all(isinstance(x, Term) and len(x.shape) == 2 and free_symbols(x) <= variables for x in each.parts)
    ]
    lines = [link for line in claim.statement.assumptions for link in line]
    written = Counter(link.written for link in lines)
    alone = {x.text: names.as_in_lemma(x.written) for x in lines if x.written is not None and written[x.written] == 1}
    symbols, kinds = {x.symbol.name: x.symbol for x in claim.statement.variables}, dict[str, list[Prose]]()
    unused = [quoted(alone.get(x.text, x.text)) for x in lines if x.text in theorem.unused]
    for name, kind in (text.split(" is ", 1) for text in theorem.unused if all(x.text != text for x in lines)):
        kinds.setdefault(kind, []).append(quoted(names.as_in_lemma(symbols[name])))
    unused += [sentence(listed(own), " is " if len(own) == 1 else " are ", kind) for kind, own in kinds.items()]
    for remark in (listed(needed, "The claim presupposes that "), listed(unused, "The proof does not use that ")):
        if remark.template:
            yield Remark(f"{remark.template}.", remark.parts)


def printed_proof(claim: Provable, proof: Any, citations: Mapping[str, str]) -> Derivation:
    """A proof that `check_claim` accepts. `citations` has the LaTeX by which to cite other claims, by their ids."""
    values = constants_of(claim, proof) if claim.statement.constants else {}
    claim, proof = valued(claim, proof)
    sequent, steps = claim.sequent, steps_of(claim, proof)
    draws = (x.conclusion for x in steps if x.method == "clause" and is_draw(x.conclusion.right))
    names = Names(claim.statement, [each.statement for each in claim.steps], {x.right: x.left for x in draws})
    reader = Reader(sequent, names, steps)
    shown = {x.conclusion: x for x in reversed(steps) if reader.assumed[x] <= sequent.hypotheses.keys()}
    goals = [shown[each] for each in sequent.goals]
    remarks = list(_remarks(claim, proof, names))
    names.name_long_parts(Writer(claim, names, reader, goals, citations).formulas)
    taken = [quoted(Proposition(names.as_in_lemma(x), "==", names.as_in_lemma(value))) for x, value in values.items()]
    words = "We take the constants " if len(taken) > 1 else "We take the constant "
    opening = [sentence(listed(taken, words), ".")] if taken else []
    return Derivation("Proof", (*opening, *Writer(claim, names, reader, goals, citations).blocks, *remarks))
