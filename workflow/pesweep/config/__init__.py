"""A campaign's settings. The models in this package are the only place with defaults."""
