"""Background jobs: the cleanup of caches, and the record that every job keeps of its runs."""
