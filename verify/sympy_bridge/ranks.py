"""sympy has only scalars and matrices. These give its columns, rows and 1 by 1 matrices a rank in the language."""

from collections.abc import Sequence

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.shapes import ShapeError, describe
from lemmalab.theory.core.terms import Call, Number, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language import builtins

ONE = Call("vector", Number(1))


def is_row(term: Term) -> bool:
    """The language has no row vectors, so the transpose of x is held as the matrix outer([1], x)."""
    return is_call(term, "outer") and term.operands[0] == ONE


def as_matrix(term: Term) -> Term:
    """Writes a scalar as a 1 by 1 matrix, and a vector as a matrix of one column."""
    if not term.shape:
        return Call("rows", Call("vector", term))
    return fn.outer(term, ONE) if len(term.shape) == 1 else term


def as_scalar(term: Term) -> Term:
    """The entry of a 1 by 1 value."""
    if any(size != 1 for size in term.shape):
        raise ShapeError(f"a number is needed, but it has {describe(term.shape)}")
    return Call("sum" if len(term.shape) == 1 else "trace", term) if term.shape else term


def as_vector(term: Term) -> Term:
    """A value of one column. It stays a scalar if it is held as one."""
    return builtins.matmul(term, ONE) if len(term.shape) == 2 else term


def of_one_rank(terms: Sequence[Term]) -> list[Term]:
    """Gives one rank to operands that have one shape in sympy."""
    if any(not each.shape for each in terms):
        return list(map(as_scalar, terms))
    return list(terms if len({len(each.shape) for each in terms}) == 1 else map(as_matrix, terms))


def transposed(term: Term) -> Term:
    """Transposes a value, so that a vector becomes a row and a row a vector."""
    if is_row(term):
        return term.operands[1]
    return term.T if len(term.shape) == 2 else fn.outer(ONE, term) if term.shape else term


def multiplied(left: Term, right: Term) -> Term:
    """Multiplies two values as sympy's matrices. A 1 by 1 product such as x'y becomes a scalar."""
    if not (left.shape and right.shape):
        row, number = (left, right) if left.shape else (right, left)
        return transposed(number * transposed(row)) if is_row(row) else left * right
    if is_row(left):
        product = builtins.matmul(transposed(left), right)
        return transposed(product) if product.shape else product
    if len(left.shape) == 1 and is_row(right):
        return fn.outer(left, transposed(right))
    return builtins.matmul(as_matrix(left), right)
