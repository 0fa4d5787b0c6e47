"""The builder of derivations, and the untrusted provers that look for a proof of each step."""
