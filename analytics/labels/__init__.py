"""What people say about events: feedback from callers, and reviews in the admin."""
