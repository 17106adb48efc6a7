"""The embedded Postgres server, used when DATABASE_URL is not set."""
