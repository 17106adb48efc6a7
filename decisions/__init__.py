"""For each turn of a conversation: whether to search, what for, and what to do with the results."""
