"""The words for each method of inference. One that is not listed here is called by its name."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.core.derivation import Prose
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.latex.proofs import in_text
from lemmalab.theory.rules.table import rules

# The reason in the margin. The lines that the step cites take the place of "{}", or else follow after "by".
_REASONS = {
    "substitution": "from {}",
    "contradiction": "a contradiction",
    "cases": "by cases",
    "alternatives": "by cases",
    "branches": "by cases",
    "branch taken": "by the case that applies",
    "integers": "both sides are integers",
    "operand": "the definition of the minimum or maximum",
    "boxes": "subdividing the range, in ball arithmetic",
    "gradient": "the change along any direction",
    "specialisation": "a case of {}",
    "generalisation": "from {}",
    "induction": "by induction, from {}",
    "termwise": "term by term",
    "averaging": "taking expectations",
    "almost surely": "at each outcome",
    "example": "by the example in {}",
    "connective": "from {}",
    "conjunct": "a part of {}",
    "optimum": "the optimum is attained there",
    "element bound": "the definition of the minimum or maximum",
    "splitting": "the terms of the sum",
    "one term": "the terms of the sum",
    "clause": "the recursion",
    "iteration": "the recursion",
    "support": "the law of the draw",
}
# A step by one of these methods gets no line, and its premises are cited in its place.
SILENT = (
    "specialisation",
    "whole",
    "conjunct",
    "connective",
    "almost surely",
    "splitting",
    "one term",
    "one block",
    "operand",
)
DEFINITION = "the definition of "
_NORM_RULES = ("the triangle inequality", "submultiplicativity")
_CITED_IN_WORDS = ("clause", "iteration", "support", "element bound")  # no line either, but its words are cited
BY_SIGNS = ("squares", "algebra")  # the difference of the sides equals the step's term, whose sign is evident
BY_CASES = ("cases", "branches", "alternatives")


def sentence(*pieces: Prose | str) -> Prose:
    """Our own words, and phrases, one after another."""
    phrases = [Prose(each) if isinstance(each, str) else each for each in pieces]
    return Prose("".join(each.template for each in phrases), tuple(x for each in phrases for x in each.parts))


def listed(items: Sequence[Prose], opening: str = "") -> Prose:
    """The opening and then "a, b and c"; nothing if there are no items."""
    marks = [opening, *[", "] * (len(items) - 2), " and "]
    return sentence(*(piece for mark, item in zip(marks, items, strict=False) for piece in (mark, item)))


def quoted(part: Any) -> Prose:
    """A formula, a line's number or anyone's text, as a phrase."""
    return Prose("@", (part,))


def title(step: Inference) -> str:
    """The words for a step, in plain text."""
    if step.method == "rule":
        return rules()[step.data].title if step.data in rules() else str(step.data)
    return _REASONS.get(step.method, step.method.replace("-", " ").replace("_", " "))


def is_marked(step: Inference, key: str) -> bool:
    """Whether the step is by a rule whose entry has this key."""
    return step.method == "rule" and step.data in rules() and bool(rules()[step.data].entry.get(key))


def in_words(step: Inference) -> str:
    """The words by which to cite a step that gets no line, if it is such a step."""
    words, is_routine = title(step), is_marked(step, "routine")
    if is_marked(step, "chain") and (is_routine or words in _NORM_RULES):
        return words if "inequality" in words and words not in _NORM_RULES else "the triangle and product inequalities"
    is_definition = step.method == "rule" and words.startswith(DEFINITION) and not is_routine
    return words if is_definition or step.method in _CITED_IN_WORDS else ""


def conclusion(margin: Prose) -> Prose:
    """The sentence that ends a proof, from the reason for its last line."""
    words = in_text(margin)
    if words.startswith(("from ", "by ")):
        return sentence("The claim follows ", margin, ".")
    if words.startswith(("multiplying ", "taking ", "subdividing ")):
        return sentence("The claim follows by ", margin, ".")
    return sentence(
        "The claim is " if words.startswith(("a case of", "evident")) else "The claim follows: ", margin, "."
    )


def reason(step: Inference, references: Sequence[Prose]) -> Prose:
    """The words for a step, with what it cites."""
    before, has_place, _ = title(step).partition("{}")
    if not has_place or step.method == "rule":
        return sentence(quoted(title(step)), listed(references, ", with " if step.method in BY_CASES else ", by "))
    return sentence(before, listed(references)) if references else Prose("evident")
