"""Bars, the day that they make, and what is remembered of earlier days."""
