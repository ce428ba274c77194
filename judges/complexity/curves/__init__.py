"""Runs a program on inputs that grow, and fits a complexity class to the counts.

A sweep is the runs of one input family at growing sizes. Its counts against size are its curves.
"""
