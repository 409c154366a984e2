"""The demo: the real DAGs under a real scheduler, from dumps to a few neighbours."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from subsim import open_release
from subsim.deploy.launcher import enter_environment
from subsim.deploy.supervisor import running
from subsim.errors import SubsimError
from subsim.ingest.discovery import discover
from subsim.orchestration.arrival import scan_folder
from subsim.orchestration.installation import MONTHLY_INGEST, SIMILARITY_REFRESH
from subsim.sample import COMMUNITIES, write_sample
from subsim.settings import Settings, load_settings
from subsim.store.home import fingerprint

HOMES = Path("demo-home")
NEIGHBOURS = 5


def demo_settings(dumps: Path | None) -> Settings:
    """A home for each folder of dumps, since a home keeps all that it was ever given."""
    if dumps is None:
        home, dumps = HOMES / "sample", HOMES / "sample" / "dumps"
        if not dumps.exists():
            write_sample(dumps)
    elif discover([dumps := dumps.expanduser().resolve()]).dumps:
        home = HOMES / f"{dumps.name}-{fingerprint(dumps)[:6]}"
    else:
        raise SubsimError(f"There is no dump in {dumps}. `subsim inspect` says why.")
    return load_settings(home=home, dumps=dumps, output=home / "published", name="latest")


def run_dags(settings: Settings) -> None:
    """Take the first whole month in through its own DAG, and leave the rest to the refresh."""
    for name in [name for name in os.environ if name.startswith("AIRFLOW__")]:
        del os.environ[name]  # they describe some other deployment, and maybe its database
    os.environ["AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE"] = "False"
    for option in ("QUIET_SECONDS", "RETRY_DELAY_SECONDS"):
        os.environ[f"AIRFLOW__SUBSIM__{option}"] = "2"
    found = scan_folder(settings, quiet_seconds=0)
    months = sorted({dump.month for dump in found.settled if dump.month})
    runs = [(MONTHLY_INGEST, {"month": month}) for month in months if found.completes(month)][:1]
    with running(settings, port=0) as services:
        deployment = services.deployment
        print(f"Airflow is up at {deployment.url}", flush=True)
        enter_environment(deployment, quiet=True)
        from subsim.deploy.runs import RunFollower

        follower = RunFollower()
        for dag_id, conf in [*runs, (SIMILARITY_REFRESH, {})]:
            follower.new_run(dag_id, f"demo__{datetime.now(UTC).isoformat()}", conf)
            follower.raise_failures("Run the demo again once that is mended.")


def showcase(output: Path) -> Iterator[str]:
    """Neighbours in each planted community or, for real dumps, of subreddits of several sizes."""
    release = open_release(output)
    table = release.table("subreddits").query("included and not adult").sort_values("comments_rank")
    included = list(table.subreddit)
    planted = {c.subreddits[0]: c.subreddits for c in COMMUNITIES.values()}
    synthetic = release.manifest.provenance.synthetic
    spread = [included[rank] for rank in (5, 10, 20, 40, 60, 80, 120, 160) if rank < len(included)]
    names = [name for name in planted if name in included] if synthetic else spread or included
    matched = shown = 0
    for name in names:
        neighbours = release.neighbors(name, k=NEIGHBOURS).query("not adult")
        shown += len(neighbours)
        yield f"r/{name:<22} {', '.join(neighbours.neighbor) or neighbours.attrs['why_empty']}"
        matched += len(set(neighbours.neighbor) & set(planted.get(name, ())))
    if synthetic:
        yield f"{matched} of {shown} are in the community planted for them."
