"""The numerical half: it evaluates the formulas of `lemmalab.theory` on data and judges claims."""
