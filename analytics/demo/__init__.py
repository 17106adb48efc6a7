"""Sample traffic, so that a newcomer sees a living dashboard."""
