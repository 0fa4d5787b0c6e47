"""The report as one HTML page, with MathML and no script, font or picture from elsewhere."""

from importlib.resources import files

import jinja2
from markupsafe import Markup

from lemmalab.verify.report.contents import Report
from lemmalab.verify.report.mathml import mathml
from lemmalab.verify.report.text import plain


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
    return template.render(report=report, mathml=mathml, few=sum(len(own) for _, own in report.cases) <= 25)
