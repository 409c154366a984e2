"""Reading a release, with neither Spark nor Airflow."""
