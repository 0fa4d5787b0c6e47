"""The claims, grouped by the result that they concern."""
