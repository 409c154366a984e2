"""What the DAG files and the Spark jobs import: operators, sensors, params and alerts."""
