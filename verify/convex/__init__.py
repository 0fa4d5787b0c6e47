"""Enclosing the value of a user's own cvxpy problem."""
