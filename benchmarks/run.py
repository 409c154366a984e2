"""Time whole builds, and each stage beside its peers, in one run on an otherwise idle machine.

    python benchmarks/run.py [DUMPS] [--only build,ingest,counting,cosine,dimsum]

DUMPS is a folder of .zst dumps. Without it, a synthetic sample is used.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import builds
import commands
import counting
import drivers
import layouts
import shapes

import ingest
import similarity
from subsim.sample import write_sample

BENCHMARKS = {
    "build": builds.core_seconds,
    "baseline": builds.baseline,
    "unpacking": ingest.unpacking,
    "defaults": commands.defaults,
    "dags": drivers.dags,
    "workers": drivers.workers,
    "ingest": ingest.compare,
    "formats": layouts.formats,
    "many-files": layouts.many_files,
    "counting": counting.compare,
    "cosine": similarity.cosine,
    "dimsum": similarity.sampling,
    "refresh": shapes.refresh,
    "wide": shapes.wide,
    **{name: partial(shapes.build, name) for name in shapes.SHAPES},
    "spark-sql": partial(counting.compare, peers=["Spark SQL"]),
    "mllib": similarity.mllib,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="?", type=Path)
    parser.add_argument("--only", default=",".join(BENCHMARKS), help="Default: %(default)s")
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # for tasks defined here
    with tempfile.TemporaryDirectory() as scratch:
        dumps = arguments.dumps or write_sample(Path(scratch, "sample"), comments=200_000)[0].parent
        for name in arguments.only.split(","):
            print(f"\n== {name}", flush=True)
            BENCHMARKS[name](dumps.resolve(), Path(scratch))
