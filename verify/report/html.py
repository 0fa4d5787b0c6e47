"""The report as one HTML page, with MathML and no script, font or picture from elsewhere."""

import html
import re
from functools import cache
from importlib.resources import files
from xml.etree import ElementTree

import jinja2
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from lemmalab.theory.latex.text import unescaped
from lemmalab.verify.report.contents import Report
from lemmalab.verify.report.text import plain

_LAYOUT = re.compile(
    r"\\(allowbreak|nobreak|nolimits|displaystyle|[bB]igg?[lr]?|penalty ?-?\d+(\{\})?)(?![a-zA-Z])|\\!"
)
_WORDS = re.compile(r"\\text\{((?:\\.|[^{}\\]|\{(?:\\.|[^{}\\]|\{[^{}]*\})*\})*)\}")
# Browsers draw no variant of a letter but the upright one, so the others are their own characters.
_DOUBLE_STRUCK = {"R": "ℝ", "Z": "ℤ", "N": "ℕ", "E": "𝔼", "P": "ℙ"}


@cache
def _mathml(formula: str) -> Markup:
    """The words in a formula may be a user's, so they never pass through the converter."""
    words: list[str] = []

    def aside(match: re.Match[str]) -> str:
        words.append(plain(unescaped(match[1])).replace(" ", "\u00a0"))
        return rf"\text{{{len(words) - 1}}}"

    root = convert_to_element(_LAYOUT.sub(" ", _WORDS.sub(aside, formula)).replace(":=", r"\mathrel{≔}"))
    for node in root.iter():
        if node.text:
            node.text = (
                words[int(node.text)] if node.tag == "mtext" and node.text.isdigit() else html.unescape(node.text)
            )
        if node.tag == "mo" and node.text in ("‖", "|"):
            node.attrib = {"stretchy": "false", "lspace": "0", "rspace": "0"}
        if node.get("mathvariant") == "double-struck":
            node.text = _DOUBLE_STRUCK.get(node.text or "", node.text)
    root.attrib.clear()
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def to_html(report: Report) -> str:
    """The page. Every value in it is escaped, with its control characters spelt out."""
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else plain(str(value)),
    )
    template = environment.from_string(files(__package__).joinpath("template.html").read_text(encoding="utf-8"))
    return template.render(report=report, mathml=_mathml, few=sum(len(own) for _, own in report.cases) <= 25)
