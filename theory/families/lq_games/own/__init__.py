"""A user's own linear-quadratic model: its formulas, the names of its solution, and the derived equations."""
