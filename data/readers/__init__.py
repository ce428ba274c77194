"""Outside files turned into records, whichever way people and their tools saved them."""
