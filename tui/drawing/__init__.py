"""Records turned into styled text. Nothing here reads the store or handles a key."""
