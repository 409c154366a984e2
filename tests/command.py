import json
import subprocess
import sys
from pathlib import Path

SUBSIM = Path(sys.executable).with_name("subsim")


def subsim(*arguments, ok=True, **options):
    """Run the real command, and require that it succeeds or, with ok=False, fails cleanly."""
    done = subprocess.run([SUBSIM, *map(str, arguments)], capture_output=True, text=True, **options)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def benchmark(output, categories, links, *more):
    script = Path(__file__).parents[1] / "benchmarks" / "quality.py"
    command = [sys.executable, script, output, "--categories", categories, "--links", links]
    return json.loads(subprocess.check_output([*command, *more, "--json"]))
