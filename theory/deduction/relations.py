"""Relations as propositions. One that is no single comparison is the proposition `holds(relation) <= 0`.

That says that the relation is true in Kleene's sense: a part with no value is neither true nor false. So "for all"
says that its relation is defined and true in each pass whose conditions are defined and true.
"""

from collections.abc import Sequence

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.generators import Loop, generator, suffix_of, unpacked
from lemmalab.theory.core.propositions import FLIPPED, Proposition
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call

_SUFFIXES = ("_of", "_over_set", "_to_infinity")
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_DUAL = {"and": "or", "or": "and", "all": "any", "any": "all"}


def word_of(term: Term) -> str:
    """The name of the outermost operation; for one over a generator, the word that is typed, such as "all" or "min"."""
    name = term.operation if isinstance(term, Call) else ""
    return next((name.removesuffix(each) for each in _SUFFIXES if name.endswith(each)), name)


def is_over(term: Term, *words: str) -> bool:
    """Whether the formula is the operation of one of these words over a generator."""
    return word_of(term) in words and term.operation != word_of(term)


def over(word: str, loops: Sequence[Loop], element: Term) -> Term:
    """The operation of this word over a generator."""
    return Call(word + suffix_of(loops), generator(loops, element))


def _negated(relation: Term) -> Term:
    word = word_of(relation)
    if word in _OPPOSITE and not relation.operands[0].shape:
        return Call(_OPPOSITE[word], *relation.operands)
    if word in ("and", "or"):
        return Call(_DUAL[word], *(Call("not", each) for each in relation.operands))
    if word in ("all", "any"):
        loops, element = unpacked(relation.operands[0])
        return over(_DUAL[word], loops, Call("not", element))
    return relation.operands[0] if word == "not" else Call("not", relation)


def as_proposition(relation: Term) -> Proposition:
    """That the relation is true. A negation is moved inward, and a != b is 0 < |a - b|."""
    word = word_of(relation)
    if word == "not" and (inward := _negated(relation.operands[0])) != relation:
        return as_proposition(inward)
    if word in ("<", "<=", "==", "<<"):
        return Proposition(relation.operands[0], word, relation.operands[1])  # type: ignore[arg-type]
    if word in FLIPPED:
        return Proposition(relation.operands[1], FLIPPED[word], relation.operands[0])  # type: ignore[arg-type]
    if word == "!=":
        a, b = relation.operands
        return Proposition(Number(0), "<", fn.absolute(a if b == Number(0) else Call("add", a, -b)))
    return Proposition(Call("holds", relation), "<=", Number(0))


def as_relation(proposition: Proposition) -> Term:
    """The inverse of `as_proposition`."""
    left, sign, right = proposition.left, proposition.sign, proposition.right
    if is_call(left, "holds") and (sign, right) == ("<=", Number(0)):
        return left.operands[0]
    return Call(sign, left, right, *([Call("add", right, -left)] if sign == "<<" else []))


def for_all(loops: Sequence[Loop], proposition: Proposition) -> Proposition:
    """That the proposition holds in each pass."""
    return as_proposition(over("all", loops, as_relation(proposition)) if loops else as_relation(proposition))
