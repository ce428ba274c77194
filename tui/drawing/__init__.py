"""Records turned into styled text. Nothing here reads the store or answers a key."""
