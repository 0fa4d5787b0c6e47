"""Machine checks of derivation steps."""
