"""The language in which users write their own claims. Text is parsed into formulas, and is never executed."""
