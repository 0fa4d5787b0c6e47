"""Floating-point solvers. They only propose; the kernel checks what they return."""
