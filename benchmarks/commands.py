"""Each command and Python call that reads a home, after a build with every default."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import builds
from timing import timed

import subsim
from subsim.quality.audit import audit
from subsim.settings import load_settings

EXPORTS = {"site": "site", "zip": "deposit.zip", "csv": "tables"}


def defaults(dumps: Path, scratch: Path) -> None:
    home = scratch / "defaults"
    builds.build(dumps, home, [])
    read(home)
    shutil.rmtree(home)


def read(home: Path) -> None:
    release = subsim.open_release(home)
    a, b, c = list(release.included)[:3]
    commands = ["status", "releases", "verify", "diff latest latest", "prune", f"similar {a}"]
    commands += [f"similar {a} --plus {b} --minus {c}", f"explain {a} {b}"]
    commands += [f"recommend {a} {b} {c}", "about video games", f"axis {b}:{c}"]
    (cohort := home / "cohort.txt").write_text("\n".join(list(release.included)[:50]))
    months = [month.month for month in release.provenance.months]
    commands += [f"panel --subreddits {cohort} --by {unit}" for unit in ("month", "week")]
    commands += [f"change --before {months[0]} --after {months[-1]}"] * (len(months) > 1)
    commands += [f"export --{form} {home / name}" for form, name in EXPORTS.items()]
    for command in commands:
        arguments = [builds.SUBSIM, *command.split(), "--home", home]
        took, _ = timed(partial(subprocess.run, arguments, check=True, capture_output=True))
        print(f"subsim {command:<50}{took:6.2f} s", flush=True)
    calls = {
        "open_release": partial(subsim.open_release, home),
        "neighbors": partial(release.neighbors, a),
        "explain": partial(release.explain, a, b),
        "recommend": partial(release.recommend, [a, b, c]),
        "about": partial(release.about, "video games"),
        "a subreddit's tfidf_terms": partial(release.table, "tfidf_terms", subreddit=a),
        "all neighbors": partial(release.table, "neighbors"),
        "a matrix's column": partial(release.matrix, "term", columns=a),
        "a whole matrix": partial(release.matrix, "term"),
        "weekly": partial(release.weekly, a, b),
        "embeddings": release.embeddings,
        "graph": release.graph,
        "the release_audit DAG's task": partial(audit, load_settings(home=home)),
    }
    for name, call in calls.items():
        print(f"{name:<57}{timed(call)[0]:6.2f} s", flush=True)
