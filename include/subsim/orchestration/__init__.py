"""Everything that Airflow needs of subsim, and subsim of Airflow."""
