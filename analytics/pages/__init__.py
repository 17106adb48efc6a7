"""The admin pages: each view reads a form, calls the services and fills a template."""
