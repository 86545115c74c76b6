"""Numerical routines that depend on NumPy alone."""
