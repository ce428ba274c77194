"""Sources that cpp.py and java.py hand to their compilers."""
