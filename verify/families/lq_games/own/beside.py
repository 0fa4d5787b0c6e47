"""What is shown of a claim about a model: its proof, or its counterexample with the derived equation beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lemmalab.theory.core.records import SUM
from lemmalab.theory.core.terms import Call, Term
from lemmalab.theory.core.traversal import is_call, rewriter, symbols
from lemmalab.theory.families.lq_games.own.writer import Derived
from lemmalab.theory.language import lemma
from lemmalab.theory.language.spelled import spelled
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.latex.claims import DISPLAY, Span, spans
from lemmalab.theory.latex.printer import DISPLAYED, latex
from lemmalab.theory.operations.generators import loops_text
from lemmalab.verify.engine.case import Rendering
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.rendering import SUFFIX, witness_text
from lemmalab.verify.engine.sides import failure_among
from lemmalab.verify.families.lq_games.own.at_data import POINT, TIME, AtData, Witness
from lemmalab.verify.kernel.verdict import Verdict

# An equation in several quantities is taken to be that of the first of these.
_SUBJECTS = ("average_cost", "cost", "c", "steady_state", "pi", "p", "k", "f", "PZ", "Pi", "P", "KZ", "K", "F")
_OF_POLICIES = ("F", "f", "KZ", "K", "k", "reaction")


@dataclass(frozen=True)
class Beside:
    """Renders the verdicts of one claim. `data` are those of its case."""

    at: AtData
    in_force: Callable[[], list[tuple[Derived, Link]]]
    as_proved: Callable[[Any], Statement]
    data: Witness | None
    instance: bool

    def _roles(self, *terms: Term) -> list[str]:
        """Those of the quantities in these formulas, at whichever time."""
        names = self.at.names
        roles = {x: role.removesuffix(names.suffix) for role in (*names.roles, "reaction") for x in names.symbols(role)}
        return list(dict.fromkeys(roles[x] for x in symbols(*terms) if x in roles))

    def _equations(self, link: Link) -> list[Link]:
        """Those of the quantity that the link is an equation for, and then of others in them that it does not have."""
        names, mentioned = self.at.names, self._roles(link.left, link.right)
        alone = [own[0] for side in (link.left, link.right) if len(own := self._roles(side)) == 1]

        def fit(role: str) -> tuple[bool, bool, int]:
            shapes = [x.shape for x in names.symbols(role)]
            return link.left.shape not in shapes, role not in alone[:1], (*_SUBJECTS, role).index(role)

        def of(role: str) -> list[Link]:
            """The form with the gains put in, unless the link keeps them."""
            own = [(x, each) for x, each in self.in_force() if x.role == role and each.sign == "=="]
            short = [each for x, each in own if x.eliminated]
            is_short = short and (role == "K" or {"K", "F"}.isdisjoint(mentioned)) and role != "F"
            return short if is_short else [each for x, each in own if not x.eliminated]

        roles, found = sorted(mentioned, key=fit)[:1], list[Link]()
        for role in roles:
            found += (equations := of(role))
            inner = self._roles(*(side for each in equations for side in (each.left, each.right)))
            roles += [x for x in _OF_POLICIES if x in inner and x not in (*roles, *mentioned)]
        return found

    def _typed(self, link: Link) -> str:
        names = self.at.names.model.setting.names

        def with_factor_first(part: Term) -> Term:
            """a * (X @ Y) is typed as a * X @ Y."""
            if part in names or not is_call(part, "times") or not is_call(last := part.operands[-1], "matmul"):
                return part
            first = with_factor_first(Call("times", *part.operands[:-1], last.operands[0]))
            return part if last in names else Call("matmul", first, last.operands[1])

        def write(term: Term, binding: int = SUM) -> str:
            return spelled(rewriter(with_factor_first)(term), names, binding)

        return f"{write(link.left)} == {write(link.right)} {loops_text(link.loops, write, numpy=False)}".rstrip()

    @cached_property
    def statement(self) -> Statement:
        """The claim as it is shown. One about the case's data has only its own variables and hypotheses."""
        stated, setting = self.at.stated, self.at.names.model.setting
        if not self.instance:
            return stated
        variables = tuple(each for each in stated.variables if each not in setting.variables)
        return replace(stated, variables=variables, assumptions=stated.assumptions[len(setting.assumptions) :])

    @cached_property
    def remark(self) -> str:
        """What the claim speaks of, with formulas between dollar signs."""
        named = "; ".join(f"${latex(x)}$ is the {x.meaning}" for x in self.at.roles)
        when = "" if self.at.names.model.horizon is None else " at any one time"
        data = ", for the data of this case" if self.instance else ""
        return f"This speaks of the model's solution{when}{data}{f': {named}' if named else ''}."

    def __call__(self, verdict: Verdict, view: View, proof: Any, printed: Sequence[Span]) -> Rendering:
        if proof is not None and printed:
            opening = "The model's derived equations are among the hypotheses."
            shown = (*spans(f"{opening} {lemma.marked(self.as_proved(proof))}"), *printed)
        else:
            shown = spans(f"{lemma.marked(self.statement)} {self.remark}")
        if verdict.word != "refuted" or verdict.headline is None:
            return Rendering(lemma.as_markdown(shown), mathematics=shown)
        witness, place = verdict.witness or self.data or {}, verdict.headline.place
        parts = self.at.parts(witness)

        def failing() -> View:
            where = view.at_point(parts.values).given({POINT: witness})
            where = where.at(TIME, place[0]) if place else where
            return where.given(self.at.values(where))

        sides = failure_among(self.at.stated, parts.links, verdict, failing)
        sides = sides.replace("There,", f"There, at ${place[0]}$,", 1) if place else sides
        link = next((x.origin or x for x in parts.links if x.text == verdict.headline.label), parts.links[0])
        equations = self._equations(link)
        formulas = [DISPLAYED(each.written).breakable for each in equations if each.written is not None]
        shown += spans(" ".join([" The model gives", *(f"$${each}$$" for each in formulas)])) if formulas else ()
        beside = [r"\noindent The model gives", *(DISPLAY.replace("@", each) for each in formulas), "\\par\n"]
        free = replace(self.at.setting, variables=self.statement.variables)
        files = {".witness.tex": lemma.counterexample(free, witness, sides) + "\n".join(beside if formulas else [])}
        files |= {SUFFIX: witness_text(witness)} if verdict.witness else {}
        values = r",\quad ".join(lemma.witness_formulas(free, witness))
        markdown = "\n\n".join(
            [lemma.as_markdown(shown), f"It fails at $${values}$$" if values else "It fails.", sides]
        )
        return Rendering(markdown, files, shown, tuple(map(self._typed, equations)))
