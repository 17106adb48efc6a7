"""Other products' protocols, translated onto the services of `search` and `decisions`."""
