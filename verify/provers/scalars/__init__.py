"""The search for proofs of scalar inequalities. Any scalar that is not arithmetic is an unknown."""
