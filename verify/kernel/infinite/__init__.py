"""Infinite sums, limits and integrals: how their terms depend on time, and what follows from that."""
