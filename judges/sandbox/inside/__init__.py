"""The two servers that a box can hold."""
