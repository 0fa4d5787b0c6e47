"""A proof by the routes of `kernel.proofs.statements`, as inferences to print. Their data are their reasons."""

from collections.abc import Iterator
from typing import Any

from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import substitution
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import as_sizes, stated
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.kernel.proofs.boxes import OnBox
from lemmalab.verify.kernel.proofs.statements import routes

ROUTE = "route"


def as_inferences(statement: Statement, proof: Any) -> Iterator[Inference]:
    """One for each link of the claim."""

    put_in = substitution(as_sizes(statement))

    def plain(relation: Proposition) -> Proposition:
        return stated(Proposition(put_in(relation.left), relation.sign, put_in(relation.right)))

    for link, (position, own) in zip(statement.claim, proof, strict=True):
        route = routes(statement, link)[position]
        assumed = tuple(Inference("assumption", plain(each)) for each in route.equations)
        if isinstance(route.goal, OnBox):
            count = sum(node[0] != "split" for node in own)
            parts = "the whole range" if count == 1 else f"each of {count} parts of the range"
            yield Inference(ROUTE, plain(link), data=f"ball arithmetic, on values or derivatives, on {parts}")
        elif route.reason in ("multiplying out", "the sign of the difference"):
            yield Inference(ROUTE, plain(link), assumed, data=route.reason)
        else:
            shown = Inference(ROUTE, plain(route.shown), assumed, data="multiplying out")
            yield Inference(ROUTE, plain(link), (shown,), data=route.reason)
