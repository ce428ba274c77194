"""Runs a program on inputs that grow, and fits a class to what was counted."""
