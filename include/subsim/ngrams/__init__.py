"""The `ngram_pass1`, `phrases` and `ngram_pass2` stages: from comments to counts."""
