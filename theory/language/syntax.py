"""From tokens to a syntax tree. Nothing here knows what a name means.

kind         text               parts
chain        the operators      the operands of a sum or a product
relation     the signs          the sides; after "in" comes a domain, or any formula
arrow        implies or iff     the operands
or, and, not, negate, power, transpose, list    the operands
cases                           the value, the condition, the other value
call         the name           the arguments
index        the name, if any   what is indexed, then the indices, of which one may be the mark ":"
apply        the name           a member of a family, then the arguments
given                           the arguments of a call that stand before and after a bar
generator                       the element, then each loop or filter
loop         the variable       the variable, and its range or domain
filter                          the condition
range                           the two ends
domain       the brackets       the kind, and the two ends if there are brackets
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import NoReturn

from lemmalab.theory.language import advice
from lemmalab.theory.language.tokens import LanguageError as LanguageError
from lemmalab.theory.language.tokens import Node as Node
from lemmalab.theory.language.tokens import tokens_of

DEEPEST = 50  # brackets and operators inside one another
RELATIONS = ("<", "<=", ">", ">=", "==", "!=", "<<", ">>")
# The binary operators, loosest first. The word `not` binds between the third and the fourth.
_LEVELS = (
    ("arrow", ("implies", "iff")),
    ("or", ("or",)),
    ("and", ("and",)),
    ("relation", RELATIONS),
    ("chain", ("+", "-")),
    ("chain", ("*", "/", "@")),
)
_RELATION, _SUM = 3, 4


def _refuse_spaced_entries(item: Node) -> None:
    """MATLAB reads [x -y] as two entries."""
    for before, after in pairwise(item.parts if item.kind == "chain" else ()):
        if re.fullmatch(r"[)\s]*\s[-+−]\(*", item.line[before.end : after.start]):
            item.fail("this could be one entry or two; put a comma before the sign, or a space after it")


class Parser:
    """Reads one line from left to right. A word is a keyword only where no name could stand.

    So `not` is one unless it is among the declared `names`.
    """

    def __init__(self, line: str, names: Collection[str] = ()) -> None:
        self._tokens, self._position, self._depth, self._names = tokens_of(line), 0, 0, names

    @property
    def next(self) -> Node:
        """The token that has not been read yet."""
        return self._tokens[self._position]

    def take(self, *marks: str) -> Node | None:
        """Reads the next token if it is one of these marks or words."""
        return self._advance() if self.next.kind in ("mark", "name") and self.next.text in marks else None

    def expect(self, *marks: str) -> Node:
        """Reads one of these marks."""
        return self.take(*marks) or self.unexpected(" or ".join(f"'{mark}'" for mark in marks))

    def name(self) -> Node:
        """Reads a name."""
        return self._advance() if self.next.kind == "name" else self.unexpected("a name")

    def finish(self) -> None:
        """Checks that nothing is left."""
        if self.next.kind != "end":
            self.unexpected("the end of the line")

    def _advance(self) -> Node:
        self._position += 1
        return self._tokens[self._position - 1]

    def unexpected(self, wanted: str) -> NoReturn:
        """Fails at the next token."""
        token, hint = self.next, advice.for_token(self._tokens, self._position, wanted)
        found = "the end of the line" if token.kind == "end" else f"'{token.text[:30]}'"
        token.fail(f"expected {wanted}, but found {found}" + (f"; {hint}" if hint else ""))

    def _joined(self, kind: str, text: str, first: Node, *parts: Node) -> Node:
        """A node that reaches from `first` to the last token read."""
        return Node(kind, text, first.line, first.start, self._tokens[self._position - 1].end, parts)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > DEEPEST:
            self.next.fail(f"the formula is nested more than {DEEPEST} deep; name its parts under let")
        yield
        self._depth -= 1

    def head(self) -> Node:
        """Reads a name that is being declared, with its indices or parameters."""
        return self.postfixed() if self.next.kind == "name" else self.name()

    def declaration(self) -> tuple[list[Node], Node]:
        """Reads "heads: kind in interval", and gives the heads and their domain."""
        heads = [self.head()]
        while self.expect(",", ":", "in").text == ",":
            heads.append(self.head())
        return heads, self.range_or_domain()

    def generator(self) -> Node:
        """Reads an expression, with any loops after it."""
        first, element = self.next, self.expression()
        loops = self.loops()
        return self._joined("generator", "", first, element, *loops) if loops else element

    def loops(self) -> list[Node]:
        """Reads any number of `for` and `if`, beginning with a `for`."""
        found = list[Node]()
        while word := self.take("for", *(["if"] if found else [])):
            if len(found) == DEEPEST:
                word.fail(f"there may be at most {DEEPEST} loops")
            if word.text == "if":
                found.append(self._joined("filter", "", word, self._binary(0)))
            else:
                variable = self.name()
                self.expect("in")
                found.append(self._joined("loop", variable.text, word, variable, self.range_or_domain()))
        return found

    def range_or_domain(self) -> Node:
        """Reads a..b, an interval, or a kind with its interval if it has one."""
        first, state = self.next, (self._position, self._depth)
        if first.text in ("[", "("):
            with suppress(LanguageError):
                return self._interval(Node("name", "real", first.line, first.start, first.start))
            self._position, self._depth = state
        low = self._binary(_SUM)
        if self.take(".."):
            return self._joined("range", "", first, low, self._binary(_SUM))
        return self._interval(low) if self.take("in") else self._joined("domain", "", first, low)

    def _interval(self, kind: Node) -> Node:
        opening, low = self.expect("[", "("), self._binary(_SUM)
        self.expect(",")
        high = self._binary(_SUM)
        return self._joined("domain", opening.text + self.expect("]", ")").text, kind, kind, low, high)

    def expression(self) -> Node:
        """Reads a value or a relation, with its cases."""
        first, value = self.next, self._binary(0)
        if not self.take("if"):
            return value
        condition = self._binary(0)
        self.expect("else")
        with self._deeper():
            return self._joined("cases", "", first, value, condition, self.expression())

    def _binary(self, level: int) -> Node:
        first, (kind, operators) = self.next, _LEVELS[level]
        if level == _RELATION and "not" not in self._names and self.take("not"):
            with self._deeper():
                return self._joined("not", "", first, self._binary(level))
        parts, marks = list[Node](), list[str]()
        while True:
            parts.append(self._binary(level + 1) if level + 1 < len(_LEVELS) else self._unary())
            if not (mark := self.take(*operators)):
                break
            marks.append(mark.text)
        if level == _RELATION and not marks and self.take("in"):
            with self._deeper():
                return self._joined(kind, "in", first, parts[0], self.range_or_domain())
        return self._joined(kind, " ".join(marks), first, *parts) if marks else parts[0]

    def _unary(self) -> Node:
        first = self.next
        with self._deeper():
            if sign := self.take("-", "+"):
                operand = self._unary()
                return self._joined("negate", "-", sign, operand) if sign.text == "-" else operand
            node = self.postfixed()
            return self._joined("power", "^", first, node, self._unary()) if self.take("^") else node

    def postfixed(self) -> Node:
        """Reads a name, a number or a bracket, with its arguments, indices and transposes."""
        first, node = self.next, self._atom()
        for _ in range(DEEPEST):
            name = node.text if node.kind in ("name", "index") else ""
            if self.take(".T"):
                node = self._joined("transpose", ".T", first, node)
            elif node.kind != "number" and self.take("["):
                node = self._joined("index", name if node.kind == "name" else "", first, node, *self._items("]"))
            elif name and self.take("("):
                arguments = [] if self.take(")") else self._items(")")
                member = [node] if node.kind == "index" else []
                node = self._joined("apply" if member else "call", name, first, *member, *arguments)
            else:
                break
        return node

    def _atom(self) -> Node:
        if self.take("("):
            inner = self.generator()
            self.expect(")")
            return inner
        if opening := self.take("["):
            items = self._items("]")
            for item in items:
                _refuse_spaced_entries(item)
            return self._joined("list", "", opening, *items)
        if self.next.kind not in ("name", "number", "text"):
            self.unexpected("a name, a number or a bracket")
        return self._advance()

    def _items(self, closing: str) -> list[Node]:
        items = [self.take(":") or self.generator()]
        if closing == ")" and self.take("|"):
            with self._deeper():
                return [self._joined("given", "", items[0], items[0], *self._items(closing))]
        while self.expect(",", closing).text == ",":
            items.append(self.take(":") or self.generator())
        return items
