"""One turn of a conversation: decide, look in the cache, search, and build the context."""
