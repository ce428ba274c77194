"""Runs in the sandbox, under any Python from 3.8 on."""
