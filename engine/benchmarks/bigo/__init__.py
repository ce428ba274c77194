"""BigO(Bench): name a program's complexity class, or write a program of a given class."""
