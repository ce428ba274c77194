"""Readers that turn data files into records, in any of the forms that people save them in."""
