"""The checkers of proofs that need ball arithmetic, or speak of a whole statement."""
