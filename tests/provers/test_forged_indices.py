"""Each method about loops, sequences, sums and draws rejects the classic misuse of it."""

import pytest

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected, checking
from lemmalab.theory.core.chance import expectation
from lemmalab.theory.core.discovery import parts_of
from lemmalab.theory.core.generators import Loop, generator
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Symbol
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction import moments
from lemmalab.theory.deduction.inference import Inference, in_order
from lemmalab.theory.deduction.quantifiers import claimed, induction_cases, one_pass, parts_under
from lemmalab.theory.deduction.replay import Setting, check_sequent, methods, replay
from lemmalab.theory.deduction.sequences import time_of
from lemmalab.theory.deduction.sequent import stated
from lemmalab.theory.deduction.sums import without_one

K, V = Symbol("#index 1", "k", ""), Symbol("#point 1", "v", "")
FAMILY = ["T: integer in [0, 9]", "a[t]: real for t in 0..T"]


def sequent_of(claim, vars=FAMILY, **lines):
    return lemmalab.statement(vars=vars, claim=claim, **lines).written[-1].provable.sequent


def assumed(*propositions):
    return tuple(Inference("assumption", stated(each)) for each in propositions)


def follows(sequent, step):
    """Whether the step is accepted, with whatever assumptions it leaves open."""
    try:
        with checking() as budget:
            replay(in_order([step]), Setting(sequent, budget))
    except Rejected:
        return False
    return True


def part(term, operation):
    return next(each for each in subterms(term) if is_call(each, operation))


def test_no_two_methods_share_a_name():
    assert sum(map(len, parts_of("lemmalab.theory.deduction", "METHODS"))) == len(methods())


def test_an_instance_needs_a_whole_index_in_its_range():
    sequent = sequent_of("0 <= a[t] for t in 0..T")
    (every,) = sequent.goals
    conditions, relation = one_pass(parts_under("all", every)[0], [K], sequent)
    assert follows(sequent, Inference("specialisation", claimed(relation), assumed(every, *conditions), (K,)))
    assert not follows(sequent, Inference("specialisation", claimed(relation), assumed(every, conditions[0]), (K,)))
    with pytest.raises(Rejected, match="whole"):
        one_pass(parts_under("all", every)[0], [V], sequent)


def test_nothing_is_generalised_from_an_assumption_or_from_whole_numbers_to_all():
    sequent = sequent_of("0 <= a[t] for t in 0..T")
    _, relation = one_pass(parts_under("all", sequent.goals[0])[0], [K], sequent)
    assert not follows(sequent, Inference("generalisation", sequent.goals[0], assumed(claimed(relation)), (K,)))
    sequent = sequent_of("all(ceil(x) == x for x in real)")
    whole = Inference("whole", claimed(one_pass(parts_under("all", sequent.goals[0])[0], [K], sequent)[1]))
    assert follows(sequent, whole)
    assert not follows(sequent, Inference("generalisation", sequent.goals[0], (whole,), (K,)))


def test_an_induction_needs_its_own_first_case_and_may_not_assume_its_step():
    sequent = sequent_of("0 <= a[t] for t in 0..T", assume=["0 <= a[0]"])
    (goal,) = sequent.goals
    (_, first), (given, step) = induction_cases(goal, K, 1, sequent)
    for premises in (assumed(first, step), assumed(first, given[-1]), assumed(step, step)):
        assert not follows(sequent, Inference("induction", goal, premises, (K,), 1))


@pytest.mark.parametrize(
    ("let", "well_defined"),
    [
        (["x[0] = 1", "x[t+1] = x[t] + x[0] + sum(x[s] for s in 0..t) for t in 0..T-1"], True),
        (["x[T] = 1", "y[t] = x[t+1] for t in 0..T-1", "x[t] = y[t] for t in 0..T-1"], True),
        (["x[7] = 1", "x[T] = 2"], False),  # twice at T = 7
        (["x[t] = 1 + (x[7] if T == 7 else 0) for t in 0..T"], False),  # through itself at T = 7
        (["x[t] = 1 + x[t+1] for t in 0..inf"], False),  # through a chain with no end
    ],
)
def test_only_a_recursion_that_defines_each_member_once_is_unfolded(let, well_defined):
    recursion = part(sequent_of("x[T] <= 1", let=let).goals[0].left, "recursion")
    assert (time_of(recursion) is not None) == well_defined


def test_a_clause_holds_only_in_its_range_and_where_its_formula_is_defined():
    sequent = sequent_of(
        "y[T] == 1 / a[T]", let=["y[t] = 1 / a[t] for t in 1..T"], vars=["T: integer in [1, 9]", FAMILY[1]]
    )
    (goal,), T = sequent.goals, sequent.goals[0].left.operands[1]
    inside = assumed(Proposition(Number(1), "<=", T), Proposition(T, "<=", T))
    assert follows(sequent, Inference("clause", goal, inside, (T,), 0))
    assert not follows(sequent, Inference("clause", goal, inside[1:], (T,), 0))
    other = sequent_of("y[T] == y[T]", let=["y[t] = 1 / a[t] for t in 1..T"], vars=["T: integer in [1, 9]", FAMILY[1]])
    assert not follows(other, Inference("clause", goal, inside, (T,), 0))


def test_an_empty_sum_has_no_last_term_and_an_iteration_with_no_step_no_last_step():
    sequent = sequent_of("sum(t for t in 1..T) == sum(t for t in 1..T-1) + T")
    (goal,), T = sequent.goals, sequent.goals[0].right.operands[1]
    for least, valid in ((1, True), (0, False)):
        premises = assumed(Proposition(Number(least), "<=", T))
        assert follows(sequent, Inference("splitting", goal, premises, data="last")) == valid
    sequent = sequent_of("iterate(f, 1, T) == 1", let=["f(x) = 2 * x"])
    assert follows(
        sequent, Inference("iteration", sequent.goals[0], assumed(Proposition(T, "==", Number(0))), data=True)
    )
    assert not follows(sequent, Inference("iteration", sequent.goals[0], premises, data=True))


@pytest.mark.parametrize(
    ("claim", "word", "valid"),
    [
        ("sum(1 for t in 1..T) <= sum(2 for t in 1..T)", "sum", True),
        ("sum(1 for t in 1..T) < sum(2 for t in 1..T)", "sum", False),  # both are empty at T = 0
        ("sum(1 for t in 1..T) <= sum(2 for t in 2..T)", "sum", False),
        ("prod(-2 for t in 1..T) <= prod(1 for t in 1..T)", "prod", False),
        ("sum(1 for t in 1..T) <= T * 2", "sum", False),  # a count needs the ends in order
    ],
)
def test_only_sums_over_one_range_compare_term_by_term(claim, word, valid):
    sequent = sequent_of(claim)
    (goal,), loop = sequent.goals, part(sequent.goals[0].left, "for")
    right = next((each.body for each in subterms(goal.right) if is_call(each, "for")), Number(2))
    template = generator([Loop("for", K, loop.range)], Number(0))
    assert (
        follows(
            sequent, Inference("termwise", goal, assumed(Proposition(loop.body, goal.sign, right)), (template,), word)
        )
        == valid
    )


def test_connectives_need_all_their_parts():
    sequent = sequent_of("not (a[0] > 0 or a[T] > 0)", assume=["a[0] <= 0 or a[T] <= 0"])
    (both,), either = sequent.goals, next(each for each in sequent.hypotheses if parts_under("or", each))
    first, second = map(claimed, parts_under("or", either))
    assert follows(sequent, Inference("connective", both, assumed(first, second)))
    assert not follows(sequent, Inference("connective", both, assumed(first)))
    assert not follows(sequent, Inference("conjunct", first, assumed(either)))
    assert not follows(sequent, Inference("alternatives", first, assumed(either, first)))
    step = Inference("alternatives", first, assumed(either, first, first))
    with pytest.raises(Rejected, match="reach"), checking() as budget:  # each case may assume only its own part
        check_sequent(in_order([step]), Setting(sequent_of("a[0] <= 0", assume=["a[0] <= 0 or a[T] <= 0"]), budget))


def test_an_example_lies_in_its_range_and_a_branch_needs_its_condition():
    sequent = sequent_of("any(0 <= a[t] for t in 1..T)")
    conditions, relation = one_pass(parts_under("any", sequent.goals[0])[0], [Number(1)], sequent)
    for given, valid in ((conditions, True), (conditions[:1], False)):
        step = Inference("example", sequent.goals[0], assumed(claimed(relation), *given), (Number(1),))
        assert follows(sequent, step) == valid
    sequent = sequent_of("(1 if a[0] < 0 else 2) == 1")
    condition = claimed(sequent.goals[0].left.operands[0])
    for sign, valid in (("<", True), ("<=", False)):
        premises = assumed(Proposition(condition.left, sign, condition.right))
        assert follows(sequent, Inference("branch taken", sequent.goals[0], premises, data=True)) == valid


def test_an_optimum_needs_its_bound_at_all_points_and_a_solution_needs_to_be_unique():
    lines = {"vars": ["c: real"], "assume": ["0 <= c"]}
    bound = sequent_of("all(c * 0^2 <= c * u^2 for u in real)", **lines).goals[0]
    sequent = sequent_of(["min(c * u^2 for u in real) == c * 0^2", "argmin(c * u^2 for u in real) == 0"], **lines)
    value, solution = sequent.goals
    assert follows(sequent, Inference("optimum", value, assumed(bound), (Number(0),)))
    assert not follows(sequent, Inference("optimum", value, (), (Number(0),)))
    assert not follows(sequent, Inference("optimum", solution, assumed(bound), (Number(0),)))
    below = Proposition(value.left, "<=", value.right)
    assert follows(sequent, Inference("element bound", below, (), (value.left, Number(0)), False))
    assert not follows(
        sequent_of("c <= c", **lines), Inference("element bound", below, (), (value.left, Number(0)), False)
    )
    above = Proposition(value.right, "<=", value.left)
    assert not follows(sequent, Inference("element bound", above, (), (value.left, Number(0)), True))


@pytest.mark.parametrize(
    ("formula", "dependent"),
    [
        ("x[T]", False),
        ("x[T+1]", True),
        ("g[T]", True),
        ("g[T-1] + sum(w[s] for s in 0..T-1)", False),
        ("sum(w[s] for s in 0..T)", True),
        ("v", True),  # its mean is the draw
        ("w[k]", True),
    ],
)
def test_a_formula_is_independent_only_of_later_draws(formula, dependent):
    random = ["w[t] ~ normal(0, 1) for t in 0..T", "v ~ normal(w[T], 1)", "k ~ bernoulli(1/2)"]
    let = ["x[0] = 0", "g[t] = x[t] + w[t] for t in 0..T", "x[t+1] = x[t] - g[t] for t in 0..T"]
    goal = sequent_of(f"E({formula}) == E(w[T])", ["T: integer in [1, 5]"], random=random, let=let).goals[0]
    clause = part(goal.right, "recursion").body.operands[0]
    draw = part(one_pass(clause, goal.right.body.operands[1:], sequent_of("T >= 0"))[1], "draw_normal")
    assert moments.may_depend_on(goal.left.body, draw) == dependent


@pytest.mark.parametrize(
    ("formula", "exists"),
    [("abs(w)^3", True), ("exp(b) / (1 + b)", True), ("1 / w", False), ("exp(w^2)", False), ("w^(-2)", False)],
)
def test_only_what_has_moments_is_averaged(formula, exists):
    goal = sequent_of(f"E({formula}) <= 1", ["c: real"], random=["w ~ normal(c, 1)", "b ~ bernoulli(1/2)"]).goals[0]
    assert moments.has_moments(goal.left.body) == exists


def test_what_is_assumed_of_one_outcome_is_not_averaged_and_a_law_needs_valid_parameters():
    sequent = sequent_of("E(w^2) == c", ["c: real"], random=["w ~ normal(0, c)"])
    (goal,), w = sequent.goals, part(sequent.goals[0].left, "draw_normal")
    variance = Proposition(goal.left, "==", moments.integrated(goal.left.body, w))
    assert follows(sequent, Inference("averaging", variance, assumed(*moments.law_conditions(w)), (w,), True))
    assert not follows(sequent, Inference("averaging", variance, (), (w,), True))
    each = Proposition(Number(0), "<=", w)
    assert not follows(sequent, Inference("averaging", Proposition(Number(0), "<=", expectation(w)), assumed(each)))
    assert not follows(sequent, Inference("support", each, assumed(*moments.law_conditions(w)), (w,)))
    surely = sequent_of("0 <= w", ["c: real"], random=["w ~ normal(0, c)"])
    assert not follows(surely, Inference("almost surely", surely.goals[0], assumed(each)))
    constant = sequent_of("all(E(y) == y for y in real)").goals[0]
    with pytest.raises(Rejected, match="captures"):
        one_pass(parts_under("all", constant)[0], [w], sequent)


def test_a_draw_is_not_fixed_in_a_sequence_that_reads_its_own_mean():
    let = ["x[0] = b", "x[t+1] = x[t] - E(x[t]) for t in 0..T"]  # x[1] is b - 1/2, and would be 0 at each fixed b
    goal = sequent_of("E(x[T]^2) == 0", ["T: integer in [1, 3]"], random=["b ~ bernoulli(1/2)"], let=let).goals[0]
    with pytest.raises(Rejected, match="does not show"):
        moments.integrated(goal.left.body, part(goal.left, "draw_bernoulli"))


def test_the_open_end_of_an_interval_is_no_pass():
    sequent = sequent_of("all(0 < y for y in positive)")
    conditions, _ = one_pass(parts_under("all", sequent.goals[0])[0], [Number(0)], sequent)
    assert conditions == [Proposition(Number(0), "<", Number(0))]
    absurd = Proposition(Number(0), "<", Call("abs", 0))
    assert not follows(sequent, Inference("rule", absurd, (), (Number(0),), "positive-is-not-zero"))


def test_a_sum_lacks_one_term_only_if_that_is_in_its_range():
    def step(condition, vars=(*FAMILY, "v: integer in [-1, 20]"), keep=2, change=lambda x: x):
        sequent = sequent_of(f"0 <= sum(a[t] for t in 0..T if {condition})", vars=vars)
        needed, equation = without_one(sequent.goals[0].right)
        return follows(sequent, Inference("one term", change(equation), assumed(*needed[:keep])))

    assert step("t != v")
    assert step("T - v != t")
    assert not step("t != v", keep=1)
    assert not step("t != v", change=lambda x: Proposition(x.left, "==", x.right.operands[0]))
    assert not step("t != v", change=lambda x: Proposition(x.left, "<", x.right))
    assert not step("t != v", vars=(*FAMILY, "v: real in [0, 1]"))
    for other in ("t == v", "t < v", "2 * t != v", "t != T - t", "t != v if t != 0"):
        with pytest.raises(Rejected):
            step(other)


def test_only_a_stack_of_one_block_is_that_block():
    sequent = sequent_of("X == Y", vars=["X, Y: matrix(2, 2)"])
    X, Y = sequent.goals[0].left, sequent.goals[0].right
    assert follows(sequent, Inference("one block", Proposition(Call("above", X), "==", X)))
    assert not follows(sequent, Inference("one block", Proposition(Call("above", X), "==", Y)))
    assert not follows(sequent, Inference("one block", Proposition(Call("above", X), "<", X)))


def test_a_defined_member_shows_only_its_own_inverse_to_exist():
    def hypotheses(claim, let="S[t] = 1 / a[t] for t in 0..T"):
        sequent = sequent_of(claim, let=[let] if isinstance(let, str) else let)
        return [plain(each.right) for each in sequent.hypotheses if each.sign == "<"]

    assert hypotheses("S[0] <= a[T]") == ["abs(a[0])"]
    assert not hypotheses("(S[0] if a[0] > 0 else 0) <= a[T]")
    assert not hypotheses("S[T] <= a[T]", ["S[0] = 1", "S[t] = 1 / a[t] for t in 1..T"])
