"""The `publish` stage, and every other change to an output directory."""
