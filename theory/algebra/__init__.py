"""Exact algebra on FLINT's rationals and polynomials. Proofs rest on it, so it asks sympy nothing."""
