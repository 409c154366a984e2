"""The layouts that comments come in. Each has a reader, which gives rows in our columns."""
