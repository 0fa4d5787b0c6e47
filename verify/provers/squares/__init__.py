"""The search for weighted sums of squares in letters that do not commute, with symbolic scalars."""
