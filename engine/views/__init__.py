"""The data that displays read from the store, and helpers to chart and filter it."""
