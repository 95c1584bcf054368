"""Numeric functions and their source code, with one file for each target."""
