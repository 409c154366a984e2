"""Write the small synthetic home, with its output, that the upgrade tests open.

Run it with the released commit's `subsim` on the PATH:

    python tests/store/make_fixture.py tests/store/format1.tar.xz
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

FORMER_HOME = "/example/home"  # stands for the temporary folder in the ledger


def subsim(*arguments):
    subprocess.run(["subsim", *map(str, arguments)], check=True)


def write_extra(path, author, body, ids):
    row = {"subsim_sample": True, "subreddit": "python", "author": author, "body": body}
    rows = [row | {"id": id, "created_utc": 1571000000} for id in ids]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


with tempfile.TemporaryDirectory() as folder:
    home = Path(folder).resolve() / "home"
    dumps = home / "dumps"
    subsim("sample", dumps, "--months", 2, "--comments", 600)
    write_extra(dumps / "twice_comments.jsonl", "None", "one comment", ["abc", "t1_abc"])
    write_extra(dumps / "forgotten_comments.jsonl", "someone", "never again", ["gone"])
    small = "--home", home, "--top-n", 24, "--top-k", 5, "--lsa-dimensions", 8
    subsim("build", *small)
    subsim("forget", dumps / "forgotten_comments.jsonl", "--home", home)
    subsim("build", *small)
    subsim("prune", "--yes", "--keep", 1, "--home", home)

    shutil.rmtree(dumps)
    (home / "store" / "spark.log").unlink()
    ledger = home / "store" / "ledger.json"
    ledger.write_text(ledger.read_text().replace(str(home), FORMER_HOME))
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        archive.add(home, "home", filter=without_owner)
