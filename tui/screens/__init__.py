"""One module for each screen, the dialogs over them, and the keys that they share."""
