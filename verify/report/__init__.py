"""Results as terminal text, JSON and figures."""
