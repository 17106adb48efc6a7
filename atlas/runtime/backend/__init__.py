"""A database backend that starts the embedded Postgres on first use."""
