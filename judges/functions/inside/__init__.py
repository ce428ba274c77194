"""The test driver. It runs in any Python from 3.8, as another package, so imports are relative.

The answer shares its process, so each report carries the task's secret, and a test counts only
while the unittest code that ran it is untouched.
"""
