"""The backend for DATABASE_URL: Django's own, except that it does not wait on a frozen server."""
