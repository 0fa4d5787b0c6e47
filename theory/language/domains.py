"""The domain in an operation's record, as comparisons that could stand under `assume`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from lemmalab.theory.core.terms import Compound, Over, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.spelled import spelled
from lemmalab.theory.language.statement import Link


@dataclass(frozen=True)
class Requirement:
    """A comparison that an operation needs. If it says that something is not zero, it tends to fail on a `thin` set."""

    link: Link
    thin: bool = False

    @property
    def closure(self) -> Link:
        """The comparison with its boundary allowed. Wherever this fails, it also fails at all points nearby."""
        return replace(self.link, sign="<=") if self.link.sign == "<" else self.link

    def text(self, names: Mapping[Term, str]) -> str:
        """As a line of `assume`."""
        left, right = (spelled(side, names) for side in (self.link.left, self.link.right))
        if is_call(self.link.left, "ceil"):
            return f"{right} is a whole number"
        if is_call(self.link.right, "stabilizable"):
            return right
        if isinstance(self.link.left, Zero):
            return f"{right} {self.link.sign.replace('<', '>')} {left}"
        return f"{left} {self.link.sign} {right}"


def requirements(term: Term) -> list[Requirement]:
    """Comparisons under which the outermost operation has a value, if its operands have."""
    if not isinstance(term, Compound) or isinstance(term, Over):
        return []
    return [
        Requirement(Link(each.left, each.sign, each.right, ""), thin)
        for rule, thin in ((term.record.domain, False), (term.record.generic, True))
        for each in rule(*term.operands)
    ]
