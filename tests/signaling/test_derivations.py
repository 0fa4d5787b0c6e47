"""The derivations are computed from the model, so a changed model gives changed formulas."""

from lemmalab.theory.core.terms import Symbol, Zero
from lemmalab.theory.core.traversal import unfold
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.claims.cheap_talk import N, b, cut, i
from lemmalab.theory.families.signaling.derivations import costs, duality, partition, sensor
from lemmalab.theory.families.signaling.derivations.moments import u, x
from lemmalab.theory.families.signaling.stage import QR, QS, RR, RS, A, B, K, V, W, p, r
from lemmalab.theory.lemmas.quadratic import squared
from lemmalab.theory.proof.identities import vanishes


def gives(derivation, symbol, expected):
    assert not [step.rule for step in derivation.steps if step.check == "rejected"]
    return vanishes(derivation.right_side(symbol) - expected)


def test_a_sender_who_also_pays_for_the_action():
    extra = Symbol("extra", "E", "", (r, r), symmetric=True)
    changed = costs.costs(sender=costs.SENDER + squared(u, extra), formulas={})
    usual = unfold(stage.PERSUASION[V], {stage.Lam: RS @ K})
    assert gives(changed, V, usual + K.T @ extra @ K)
    assert not gives(changed, V, usual)


def test_a_receiver_with_the_other_sign():
    changed = costs.costs(receiver=(QR @ x + RR @ u) @ (QR @ x + RR @ u), formulas={})
    assert gives(changed, K, -stage.PERSUASION[K])


def test_a_changed_cost_is_rejected_against_the_usual_formulas():
    changed = costs.costs(sender=(QS @ x + RS @ u) @ (QS @ x + RS @ u))
    assert next(step.statement.left for step in changed.steps if step.check == "rejected") == V


def test_multiplicative_noise_changes_the_dual():
    C = Symbol("C", "C", "", (p, p))
    changed = duality.duality(lambda P: A @ P @ A.T + C @ P @ C.T + W)
    assert gives(changed, duality.Y, duality.Z - V - A.T @ duality.Z_after @ A - C.T @ duality.Z_after @ C)


def test_an_input_of_the_other_sign():
    changed = sensor.sensor(A @ x - B @ u, formulas={})
    assert gives(changed, K, -stage.SENSOR[K])
    assert not gives(changed, K, Zero(r, p))


def test_a_doubled_bias():
    assert gives(partition.partition(cut + 2 * b, formulas={}), cut, i / N + 4 * b * i * (i - N))
