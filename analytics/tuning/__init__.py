"""Previews, proposes, applies and reverts changes to how Atlas decides and searches."""
