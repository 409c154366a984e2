"""Pure computation on Arrow, Polars and NumPy values: no Spark, no files."""
