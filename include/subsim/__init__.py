"""Which subreddits are alike, by what is said in them and by who comments in them."""

__version__ = "0.1.0"
