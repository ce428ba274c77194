"""Untrusted code in, verdict out."""
