"""The 64-bit keys that stand for subreddits, terms and authors in every stage."""
