"""Solving the normal form of a linear-quadratic problem: solvers propose, and `kernel.lq` encloses."""
