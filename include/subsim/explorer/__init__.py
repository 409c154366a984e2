"""The explorer: one web app over an output directory, served alone or inside Airflow."""
