"""The search for a counterexample. It is not trusted: every point that it offers is decided by the kernel."""
