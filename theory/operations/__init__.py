"""One record for each operation, grouped by subject. `theory.core.records` says what a record holds."""
