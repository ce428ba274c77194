"""From a command to a `Runner`. Whatever can be wrong is found before the store is changed."""
