"""How the families declare their claims."""

from typing import Any

from lemmalab.theory.core.claim import Claim, Hypothesis, Kind, Twin
from lemmalab.theory.core.conclusions import Conclusion
from lemmalab.theory.core.source import Source, Standing


def claim(
    id: str,
    title: str,
    statement: str,
    conclusion: Conclusion,
    twin: Twin,
    *,
    source: Source,
    hypotheses: tuple[Hypothesis, ...] = (),
    kind: Kind = "theorem",
    standing: Standing = "ours",
    **more: Any,
) -> Claim:
    """A claim with one wrong twin. By default it is an unconditional theorem, in our own formulation."""
    return Claim(id, title, statement, kind, standing, source, hypotheses, conclusion, (twin,), **more)
