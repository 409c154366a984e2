"""A DAG that runs whenever subsim publishes. It needs only Airflow, and not subsim."""

from airflow.sdk import Asset, dag, task

RELEASE = Asset("subsim_release")


@dag(schedule=RELEASE)
def after_subsim():
    @task
    def load(triggering_asset_events) -> list[str]:
        loaded = []
        for event in triggering_asset_events[RELEASE]:
            # One-off and backfilled releases have other links.
            if event.extra["link"] == "latest":
                print(f"Release {event.extra['release']} is in {event.extra['path']}")
                loaded.append(event.extra["path"])
        return loaded

    load()


after_subsim()
