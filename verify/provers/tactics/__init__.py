"""The ways in which the prover attacks a goal. `provers.prover` says what a tactic is."""
