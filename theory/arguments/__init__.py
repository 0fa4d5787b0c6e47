"""Steps of the bundled derivations that follow by the calculus of `theory.deduction`, and their stored proofs."""
