"""Formulas to and from sympy's own expressions. What comes from sympy is read as typed text is."""
