"""Numbers and users' text, fit for a terminal."""

import textwrap
import unicodedata
from decimal import Decimal

from rich.text import Text

WIDTH = 80


def plain(text: str) -> str:
    """The text with control characters spelt out, so that a title or a name cannot steer the terminal."""
    unsafe = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(each)[1:-1] if unicodedata.category(each) in unsafe else each for each in text)


def wrapped(text: str, indent: int = 0, style: str = "", hang: int = 0) -> Text:
    """A paragraph within the width. Lines after the first are indented by `hang` more."""
    margins = {"initial_indent": " " * indent, "subsequent_indent": " " * (indent + hang)}
    return Text(textwrap.fill(plain(text), WIDTH, break_on_hyphens=False, **margins), style)  # type: ignore[arg-type]


def counted(count: int, noun: str) -> str:
    """Such as "1 case" or "2 cases"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def short(value: Decimal | float | None, digits: int = 2) -> str:
    """A number to so many significant digits; nothing for None."""
    if value is None:
        return ""
    number = Decimal(value)
    if number and number.is_finite() and abs(number.adjusted()) > 300:
        return f"{number:.{digits - 1}e}"
    if number.is_finite() and number == number.to_integral_value() and abs(number) < 10**6:
        return str(int(number))
    return f"{float(number):.{digits}g}"
