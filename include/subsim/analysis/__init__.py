"""The `analysis` stage: clusters, the map, disagreement and reliability."""
