"""Cases, lazily computed quantities, judging, certificates and sweeps, for any family."""
