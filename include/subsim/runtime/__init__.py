"""Running tasks: Spark, the machine's limits, and progress reports."""
