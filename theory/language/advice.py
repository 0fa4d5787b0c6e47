"""What people type first, and the spelling that works. No advice changes the mathematics."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from lemmalab.theory.core.records import operations
from lemmalab.theory.core.shapes import OperandError
from lemmalab.theory.language.tokens import Node

_OPERATORS = (
    *"+-*/@^(,[:=~<>",
    "in",
    "..",
    "<=",
    ">=",
    "==",
    "!=",
    "<<",
    ">>",
    "and",
    "or",
    "not",
    "if",
    "else",
    "implies",
    "iff",
)
_FOR_ALL = (
    "the variables under vars are for all their values; end a line with `for t in 0..T`, or write all(... for ...)"
)
_EXISTS = 'declare a constant as exists = ["C: positive"], or write any(RELATION for y in KIND)'
_IMPLIES = "put the condition under assume, or write A implies B"
_BAR = "write abs(x) or norm(x); a disjunction is `or`, and a condition stands only in E(e | ...), Var and Pr"
_RANGE = "write a range as a..b, with both ends included: range(T) is 0..T-1"
_COMPLEX = "complex numbers are not covered; write the real and imaginary parts as separate variables"
_DIFFERENTIAL = "differential equations are not covered, but for linear ones: write x(t) = expm(A * t) @ x0"

# By a word that stands where it cannot, or that is not a known name. Each entry lists its words.
_WORDS = {
    "forall for_all foreach": _FOR_ALL,
    "exists exist there": _EXISTS,
    "then": _IMPLIES,
    "given": "write E(e | RELATION)",
    "limsup liminf": "write limit(x[t] for t in 0..inf), or bound x[t] for all t from an unnamed constant on",
    "Otilde O_tilde tildeO Õ polylog poly": "write the logarithms or powers out inside O(e)",
    "concat concatenate vstack vcat col": "write stack(x, y), or stack(x[i] for i in 1..N)",
    "hstack hcat": "write block([[A, B]])",
    "blkdiag block_diag": "write blockdiag(A, B)",
    "hess Hessian": "write hessian(f, x)",
    "concave": "define g(x) = -f(x) under let, and write convex(g)",
    "where": "put a definition under let, and a condition under assume",
    "such s.t subject": "write a constraint as min(e for x in KIND if RELATION)",
    "range arange xrange": _RANGE,
    "to": "write a range as a..b",
    "mod": "write mod(a, b)",
    "len size shape": "declare the size as a variable, as in n: integer in [1, 4]",
    "T": "declare it under vars, or write a transpose as A.T",
    "i j k s t": "declare it under vars, or give it a loop, as in `for t in 0..T`",
    "w noise": "declare it under vars; a draw goes under random, and a model's noise under the key noise",
    "Σ": "write sum(e for i in 1..N)",
    "I Id identity": "write the identity as eye(n)",
    "e": "declare it under vars, or write exp(1)",
    "pi π": "declare it under vars; the number is 4 * atan(1)",
    "ln": "write log",
    "log2 log10": "write log(x) / log(2), or log(x) / log(10)",
    "λ_max lmax eigmax": "write lambda_max",
    "λ_min lmin eigmin": "write lambda_min",
    "eig eigs eigvals eigenvalues": "write eigvalsh(S) for a symmetric S; or spectral_radius, spectral_abscissa",
    "svd": "write svdvals(A)",
    "rho ρ": "declare it under vars; the spectral radius is spectral_radius(A)",
    "tr Tr": "write trace",
    "transpose": "write A.T",
    "inverse": "write inv",
    "solve": "write inv(A) @ b",
    "dot inner": "write x @ y",
    "pow power": "write x^y, or mpow(A, k) for a matrix",
    "matrix_power": "write mpow(A, k)",
    "relu": "write pos(x)",
    "clip clamp": "write max(low, min(high, x))",
    "sigmoid logistic": "write 1 / (1 + exp(-x))",
    "sup maximum": "write max(e for y in KIND), which is the supremum",
    "inf minimum": "write min(e for y in KIND), which is the infimum",
    "product": "write prod(e for i in 1..N)",
    "mean average avg": "write E(e) for draws, or sum(e for i in 1..N) / N",
    "Exp expect expectation EE": "write E(e), with the draws under random",
    "P Prob prob Probability": "declare it under vars; a probability is Pr(RELATION), with the draws under random",
    "var variance": "write Var(e)",
    "Cov cov": "write E(outer(x, y)) - outer(E(x), E(y))",
    "indicator ind": "write (1 if RELATION else 0)",
    "lim": "write limit(x[t] for t in 0..inf)",
    "int integrate quad": "write integral(e for s in [a, b])",
    "nabla gradient diff derivative": "write grad(expression, X), or grad(f, point)",
    "KL": "write kl(p, q)",
    "tv TV": "write norm(p - q, 1) / 2",
    "o Omega Theta Ω Θ": 'only O(e) is built in; otherwise name the constant, as in exists = ["c: positive"]',
    "True False true false": "write a relation, such as 0 == 0",
    "np numpy math scipy": "write functions with no prefix, as sqrt(x)",
    "complex conj real_part imag Re Im": _COMPLEX,
    "ode odeint solve_ivp": _DIFFERENTIAL,
}
_ADVICE = {word: advice for words, advice in _WORDS.items() for word in words.split()}
_KINDS = {
    "int nat natural": "write integer, with an interval such as [1, inf)",
    "float scalar number R": "write real",
    "nonnegative": "write real in [0, inf)",
    "bool boolean binary": "write integer in [0, 1]",
    "probability distribution": "write simplex(n), or real in [0, 1] for one number",
    "spd": "write pd(n)",
    "schur": "write stable(n)",
    "range arange": _RANGE,
    "complex": _COMPLEX,
    "orthogonal": "write matrix(n, n), and assume Q.T @ Q == eye(n)",
    "doubly_stochastic": "write stochastic(n, n), and assume ones(n) @ W == 1",
    "ball": "write vector(n), with the condition norm(x) <= 1",
    "sphere": "write vector(n), with the condition norm(x) == 1",
}
_KIND_ADVICE = {word: advice for words, advice in _KINDS.items() for word in words.split()}
_DECLARATION = 'declare one kind in each line, as "x: vector(n)", "k: integer in [1, 5]" or "a, b: real in (0, inf)"'
_OF_MATRIX = {
    "diag": "its diagonal is diagonal(A)",
    **dict.fromkeys(("sum", "prod", "argmin", "argmax"), "its entries are vec(A)"),
}
_COUNTS = {"eye": "write eye(n)", "ones": "the matrix of ones is outer(ones(m), ones(n))"}


def _is_in_kind(tokens: Sequence[Node], position: int) -> bool:
    """Whether the token comes after the colon of a declaration, outside all brackets and before any loop."""
    depth, outside = 0, list[str]()
    for token in tokens[:position]:
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        outside += [] if depth else [token.text]
    return not depth and ":" in outside and "for" not in outside


def for_token(tokens: Sequence[Node], position: int, wanted: str) -> str:
    """Advice for a token that cannot stand where it does, or nothing."""
    token, before = tokens[position], tokens[position - 1].text if position else "("
    if tokens[0].text in ("forall", "for", "exists", "if") and position == 1:
        return {"exists": _EXISTS, "if": _IMPLIES}.get(tokens[0].text, _FOR_ALL)
    if _is_in_kind(tokens, position):
        return _DECLARATION
    if before == "all" and wanted == "'in'" and tokens[position - 2].text == "for":
        return _FOR_ALL
    if wanted == "'else'":
        return f"cases are a if RELATION else b; for an implication, {_IMPLIES}"
    after = tokens[min(position + 1, len(tokens) - 1)].text
    if token.text == "|":
        return _BAR
    if (before, token.text) == ("<=", ">") or (
        token.text == ">" and [x.text for x in tokens[:position][-2:]] == ["<", "-"]
    ):
        return "write A iff B"
    if (token.text, after) == ("=", ">") or (token.text == ">" and before in ("-", "==")):
        return _IMPLIES
    if token.text == "<" and before in _OPERATORS:
        return "write an inner product as x @ y"
    if before == ")" and token.text.startswith("_"):
        return "a subscript is an argument or an index, as in norm(x, 2) or (A @ x)[i]"
    if (before, token.text) == (".T", "("):
        return "write A.T with no brackets, and a product with @"
    if (token.text, wanted) == ("==", "'='"):
        return "a definition has one =, and an equation that is assumed goes under assume"
    if token.text == "=":
        return (
            "write a range as `for i in 1..N`"
            if wanted == "'in'"
            else "write equality as ==, and an inequality as <= or >="
        )
    if token.text == "," and wanted == "'in'":
        return "give each variable a for of its own"
    if token.text == ":":
        return "a range is a..b, and a part of a vector [x[k] for k in a..b]"
    if wanted.startswith("',' or ':'"):
        return 'write it as "name: kind", such as "C: positive"'
    if token.text == "," and wanted == "the end of the line":
        return "join relations with and, or give each a line of its own"
    if token.text == "~":
        return "a draw is a line under random"
    if before not in _OPERATORS and token.kind == "name" and len(token.text) > 1 and token.text in _ADVICE:
        return _ADVICE[token.text]
    if before not in _OPERATORS and (token.kind in ("name", "number") or token.text == "("):
        return "write a product with * or @"
    return ""


def _misspelt(name: str, known: Sequence[str], built_in: Sequence[str]) -> str:
    """A built-in name is offered only if it differs in case or underscores, or by two letters that changed places.

    One letter more or less often makes another function, as from lyap to dlyap.
    """

    def plain(text: str) -> str:
        return text.casefold().replace("_", "")

    swaps = {name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in range(len(name) - 1)} if len(name) > 3 else set()
    alike = [each for each in built_in if (plain(each) == plain(name) and len(name) > 1) or each in swaps]
    # Short names, and those that differ in a digit, are different symbols: t and T, or K1 and K2.
    words = [each for each in known if len(each) > 3 and each.isalpha()]
    own = get_close_matches(name[:80], words, 1, 0.75) if len(name) > 3 else []
    long = get_close_matches(name[:80], built_in, 1, 0.9) if len(name) > 9 else []
    return next((f"did you mean '{each}'?" for each in (*own, *alike, *long)), "")


def for_name(node: Node, declared: Sequence[str], built_in: Sequence[str]) -> str:
    """The message about a name that has no meaning."""
    name, called = node.text, node.kind == "call"
    stem, _, below = name.partition("_")
    hint = _ADVICE.get(name) or _misspelt(name, declared, built_in if called else ())
    if below and stem in declared and not called:
        hint = f"declare it under vars; an entry or a member is {stem}[{below}]"
    otherwise = (
        f"define it under let as {name[:80]}(x) = ..., or see the language's list of functions"
        if called
        else "declare it under vars"
    )
    return f"unknown {'function' if called else 'name'} '{name[:80]}'; {hint or otherwise}"


def for_kind(node: Node, kinds: Sequence[str]) -> str:
    """The message about something that stands where a kind or a range is wanted."""
    written = node.parts[0]
    if node.kind == "range":
        return "write it as integer in [a, b]; a family is x[i]: KIND for i in a..b"
    if written.kind not in ("name", "call"):
        return f"expected a range a..b, an interval, or a kind such as vector(n): one of {', '.join(kinds)}"
    hint = _KIND_ADVICE.get(written.text) or _misspelt(written.text, [each for each in kinds if len(each) > 6], kinds)
    return f"unknown kind '{written.text[:80]}'; {hint or 'write a range a..b, or choose from ' + ', '.join(kinds)}"


def for_operands(node: Node, error: OperandError) -> str:
    """The message under the name that was typed. Of a generator it shows the element, and not the count beside it."""
    name = node.text if node.kind == "call" else "a list" if node.kind == "list" else "this formula"
    inner = node
    while len(inner.parts) == 1 and inner.kind in ("call", "list"):
        inner = inner.parts[0]
    is_generated = inner.kind == "generator" and error.args[0] not in ("above", "beside", "kron", "kronecker")
    return error.naming(name, 1 if is_generated else None)


def for_derivative(message: str) -> str:
    """A message that ends in the name of an operation gets the name of the function that was typed."""
    start, _, name = message.rpartition(" differential of ")
    if name not in operations():
        return message
    function = operations()[name].function
    typed = function.name if function else re.sub("_(of|over_set|to_infinity)$", "", name)
    typed = "this norm" if name.startswith(("norm", "nuclear")) else typed
    return f"{start} differential of {typed}; write the derivative out, or use a smooth formula"


def for_call(name: str) -> str:
    """What to add where a function of a vector is given a matrix."""
    return f"; {_OF_MATRIX[name]}" if name in _OF_MATRIX else ""


def for_count(name: str) -> str:
    """What to add where a function has the wrong number of arguments."""
    return f"; {_COUNTS[name]}" if name in _COUNTS else ""


def for_node(node: Node) -> str:
    """The message about something that is not a value, where one is wanted."""
    if node.kind == "given":
        return _BAR
    if node.kind == "generator":
        return "a generator stands alone inside a call such as sum(...), or inside [...] for a vector"
    return "text in quotes is not a value" if node.kind == "text" else "a colon stands only in M[i, :] or M[:, j]"


def for_value_called(node: Node, *, family: bool) -> str:
    """The message about brackets after something that is not a function."""
    if family and node.kind == "call":
        return f"{node.text} is a family; write a member as {node.text}[t]"
    return f"'{node.text}' is a value here, not a function; write a product with * or @, and an entry with [ ]"


def for_circle(name: str) -> str:
    """The message about a definition that uses itself."""
    return f"{name} depends on itself; write a recursion as {name}[0] = ... and {name}[t+1] = ... for t in 0..T-1"
