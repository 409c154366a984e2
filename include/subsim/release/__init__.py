"""Published releases: writing, reading and upkeep."""
