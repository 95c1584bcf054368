"""Ranges, signs, canonical forms and series. Knows no statistics."""
