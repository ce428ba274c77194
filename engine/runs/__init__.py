"""From a command to a session. Whatever can be wrong is found before the store is touched."""
