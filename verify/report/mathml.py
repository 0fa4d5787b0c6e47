"""A formula's LaTeX as MathML."""

import html
import re
from collections.abc import Mapping
from functools import cache
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from lemmalab.verify.report.text import plain

# Line breaks and the sizes of brackets are left to the browser.
_LAYOUT = re.compile(
    r"\\(allowbreak|nobreak|nolimits|displaystyle|[bB]igg?[lr]?|penalty ?-?\d+(\{\})?)(?![a-zA-Z])|\\!"
)
_OPERATOR = re.compile(r"\\operatorname\*?\{([^{}]*)\}")
# Browsers draw no variant of a letter but the upright one, so the others are their own characters.
_DOUBLE_STRUCK = {"R": "ℝ", "Z": "ℤ", "N": "ℕ", "E": "𝔼", "P": "ℙ"}


def mathml(formula: str, quoted: Mapping[str, str]) -> Markup:
    """Each part of the formula that is a key of `quoted` is shown as that text, which the converter never sees."""
    texts: list[str] = []
    for latex in sorted(quoted, key=len, reverse=True):
        if latex in formula:
            formula = formula.replace(latex, rf"\text{{#{len(texts)}}}")
            texts.append(plain(quoted[latex]).replace(" ", "\u00a0"))
    return _converted(formula, tuple(texts))


def _plain_operator(match: re.Match[str]) -> str:
    """The converter would print an operator's star, and sets a name with a command in it letter by letter."""
    name = match[1].replace(r"\,", "\u00a0")
    return rf"\text{{{name}}}".replace(r"\_", "_") if r"\_" in name else rf"\operatorname{{{name}}}"


@cache
def _converted(formula: str, texts: tuple[str, ...]) -> Markup:
    placeholders = {f"#{position}": text for position, text in enumerate(texts)}
    formula = _OPERATOR.sub(_plain_operator, _LAYOUT.sub(" ", formula))
    root = convert_to_element(formula.replace(":=", r"\mathrel{≔}"))
    for node in root.iter():
        if node.text:  # the converter writes symbols as character references
            node.text = placeholders.get(node.text) or html.unescape(node.text)
        if node.tag == "mo" and node.text in ("‖", "|"):
            node.attrib = {"stretchy": "false", "lspace": "0", "rspace": "0"}
        if node.get("mathvariant") == "double-struck":
            node.text = _DOUBLE_STRUCK.get(node.text or "", node.text)
    root.attrib.clear()
    return Markup(ElementTree.tostring(root, encoding="unicode"))
