"""Floating-point and high-precision solvers for this family. They only propose."""
