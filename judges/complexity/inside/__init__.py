"""Files that are copied into a box and run there. They use only the standard library."""
