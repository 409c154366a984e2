"""`subsim up`: an Airflow of subsim's own, with its supervisor, launcher and demo."""
