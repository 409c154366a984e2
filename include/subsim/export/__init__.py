"""A release in other forms: a static site, an archive to deposit, and CSV."""
