"""Proposals for linear and semidefinite programs. `kernel.conic` decides what they prove."""
