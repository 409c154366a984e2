"""Kills, rivals, full disks, permissions and newer formats."""

import errno
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from great_expectations import ExpectationSuite

from candidates import claim, is_published, provenance, release, settings_for
from subsim.errors import SubsimError
from subsim.release.catalog import read_catalog
from subsim.release.layout import resolve
from subsim.release.publishing.integrity import verify, verify_output
from subsim.release.publishing.upkeep import prune, withdraw

# Does one thing in a copy of a folder, in a forked child that is killed just before its nth change
# to the output; prints the copy; and goes on with n + 1 until the child is left to finish.
# Every rename and clean-up counts as a change, and to keep it short the first of each other kind.
KILLER = """
import itertools, os, shutil, signal, sys, traceback
from pathlib import Path
import subsim.quality.suites, subsim.release.publishing.staging
subsim.quality.suites.validate = lambda *_: ([], {})
subsim.quality.suites.table_suite = lambda *_: subsim.quality.suites.gx.ExpectationSuite("none")
from candidates import release, settings_for
from subsim.release.publishing.upkeep import prune, withdraw

start, action = Path(sys.argv[1]), sys.argv[2]
EVERY = {"os.rename", "shutil.rmtree"}
CHANGES = EVERY | {"os.symlink", "os.link", "os.mkdir", "shutil.copyfile"}
for fatal in itertools.count(1):
    folder = shutil.copytree(start, start.with_name(str(fatal)), symlinks=True)
    output = settings_for(folder).output
    if not os.fork():
        seen = []
        def watch(event, arguments):
            if event in CHANGES and str(output) in str(arguments):
                if event in EVERY or event not in seen:
                    seen.append(event)
                if len(seen) == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(watch)
        eval(action)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(folder, status, flush=True)
    if status != -signal.SIGKILL:
        break
"""


def snapshot(folder):
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def state(output):
    """All that the output holds, but for the clock times in its catalog."""
    times = {"releases": {"__all__": {"published_at": True, "withdrawn": {"at"}}}}
    catalog = read_catalog(output).model_dump(exclude=times)
    return snapshot(output) | {"catalog.json": catalog, ".": sorted(os.listdir(output))}  # noqa: PTH208


def test_a_kill_at_any_step_leaves_latest_whole_and_the_next_run_finishes(tmp_path, monkeypatch):
    # The suites have no part in a kill, and would be run again for each of the kills.
    monkeypatch.setattr("subsim.quality.suites.validate", lambda *_: ([], {}))
    monkeypatch.setattr("subsim.quality.suites.table_suite", lambda *_: ExpectationSuite("none"))
    start = tmp_path / "start"
    release(start, seed=1)
    second = release(start, seed=2)
    action = f"release(folder), withdraw(output, {second.id!r}, ''), prune(output, keep=1)"
    tests = str(Path(__file__).parents[1])
    printed = subprocess.run(
        [sys.executable, "-c", KILLER, str(start), action],
        env=os.environ | {"PYTHONPATH": tests},
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    ).stdout
    *killed, (undisturbed, status) = (line.rsplit(" ", 1) for line in printed.splitlines())
    assert status == "0"
    assert len(killed) >= 12

    for name, status in killed:
        folder, chosen = Path(name), settings_for(Path(name))
        assert int(status) == -signal.SIGKILL
        assert verify(resolve(chosen.output)) == []
        assert not any(verify(each) for each in (chosen.output / "releases").iterdir())

        if not is_published(chosen.output, provenance().fingerprint, claim()):
            release(folder)
        if second.path.name in os.listdir(chosen.output / "releases"):  # noqa: PTH208
            withdraw(chosen.output, second.id, "")
        prune(chosen.output, keep=1)
        assert state(chosen.output) == state(settings_for(Path(undisturbed)).output)


def test_publishers_at_once_take_turns(tmp_path):
    jobs = [(0, 1), (0, 1), (1, 3), (2, 2)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        done = list(pool.map(lambda job: release(tmp_path, job[0], revision=job[1]), jobs))

    output = settings_for(tmp_path).output
    assert sum(each.created for each in done) == 3
    assert resolve(output) == done[2].path
    assert verify_output(output) == {each.id: [] for each in done}


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    def no_space(source, target):
        Path(target).write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    release(tmp_path)
    output = settings_for(tmp_path).output
    before = state(output)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", no_space)
        with pytest.raises(SubsimError, match=f"Cannot write to {output}: No space left"):
            release(tmp_path, seed=1)
    assert state(output) == before
    assert release(tmp_path, seed=1).link == "latest"


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    # Under a file, where not even root can make a folder.
    (tmp_path / "shared").write_text("mine")
    with pytest.raises(
        SubsimError, match=r"Cannot write to .*shared/out: .* choose another output"
    ):
        release(tmp_path)
    assert (tmp_path / "shared").read_text() == "mine"


def test_a_link_never_replaces_what_someone_put_there(tmp_path):
    notes = settings_for(tmp_path).output / "notes"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    with pytest.raises(SubsimError, match="is in the way"):
        release(tmp_path, name="notes")
    assert notes.read_text() == "mine"


def test_a_release_whose_folder_was_removed_is_built_again(tmp_path):
    first = release(tmp_path)
    shutil.rmtree(first.path)
    assert release(tmp_path).created
    assert verify_output(settings_for(tmp_path).output) == {first.id: []}


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_everyone_can_read_a_release_and_nobody_write_it_whatever_the_umask(tmp_path, umask):
    usual = os.umask(umask)
    try:
        release(tmp_path)
    finally:
        os.umask(usual)

    shared = tmp_path / "shared"
    for path in [shared, *shared.rglob("*")]:
        expected = 0o755 if path.is_dir() else 0o600 if path.name == ".lock" else 0o444
        assert stat.S_IMODE(path.stat().st_mode) == expected, path


def test_no_published_file_holds_a_path(tmp_path):
    release(tmp_path)
    release(tmp_path, seed=1)
    for name, content in snapshot(tmp_path / "shared").items():
        for private in (tmp_path.name, "private-home", sys.prefix + "/"):
            assert private not in str(content), name


@pytest.mark.parametrize("document", ["catalog.json", "latest/manifest.json"])
def test_a_newer_format_is_refused_and_left_untouched(tmp_path, document):
    first = release(tmp_path)
    output = settings_for(tmp_path).output
    newer = output / document
    newer.chmod(0o644)
    newer.write_text(json.dumps({"format_version": 99, "all else": "has changed"}))
    before = snapshot(output)

    for attempt in (
        lambda: release(tmp_path),
        lambda: is_published(output, provenance().fingerprint, claim()),
        lambda: withdraw(output, first.id, ""),
        lambda: verify_output(output),
    ):
        with pytest.raises(SubsimError, match=r"format 99.*Upgrade subsim"):
            attempt()
    assert snapshot(output) == before
