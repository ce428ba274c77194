"""Options: reading, checking and turning them into flags. `data/config.py` declares them."""
