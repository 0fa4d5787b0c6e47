"""What a search may conclude where it had to sample."""

from collections.abc import Callable
from dataclasses import replace

from flint import ctx

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.candidates import noting_approximations
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.sampling import SAMPLED, TRIED


def with_sampling(statement: Statement, view: View, search: Callable[[], Trials]) -> Trials:
    """Runs the search, and says if it sampled. A sampled comparison is supported only if it is seen to hold somewhere.

    That it was nowhere rejected is not enough, since sampling cannot tell an equality from a near miss.
    """
    with view.instance.recording() as reads, noting_approximations(reads):
        trials = search()
    if not (notes := tuple(each for each in (SAMPLED, TRIED) if each in reads)):
        return trials
    view, shown, unclear = replace(view, budget=Budget(2 * SECOND)), set[str](), list[str]()
    tightest = [row["point"] for row in trials.report.get("tightness", ())]
    for witness in () if statement.constants else (*trials.points, *tightest):
        point = conditions.at_witness(statement, witness)
        for link in at_sizes(statement, flattened(statement, witness)[0]).claim:
            if (text := (link.origin or link).text) in shown:
                continue
            with ctx.workprec(256), view.instance.recording() as reads:
                outcome = decide(conditions.relation(link), view.at_point(point.values, point.classes), Context())
            if outcome.status == "fails":
                return trials
            if outcome.status == "holds" or (outcome.comparisons and SAMPLED not in reads):
                shown.add(text)
            elif SAMPLED in reads:
                unclear.append(text)
    doubts = (f"sampling cannot tell the sides of {text} apart" for text in unclear if text not in shown)
    return replace(trials, notes=(*trials.notes, *notes), doubt=trials.doubt or next(doubts, ""))
