"""Classical inequalities and the defining properties of operations, as statements in TOML files."""
