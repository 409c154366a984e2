"""The `tfidf` stage: selecting subreddits, and building their term and author vectors."""
