"""The `similarity` and `weekly_similarity` stages: from vectors to neighbours."""
