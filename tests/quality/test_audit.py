from datetime import date

from candidates import damage, release, settings_for
from subsim.quality import suites
from subsim.quality.audit import audit
from subsim.release.candidate import MonthCoverage


def test_the_audit_verifies_rechecks_and_warns(tmp_path, monkeypatch):
    chosen = settings_for(tmp_path)
    assert audit(chosen).warnings == ["Nothing is published as latest yet."]

    old = release(tmp_path, seed=1)
    months = [
        MonthCoverage(month=month, n_comments=9, complete=True) for month in ("2019-08", "2019-10")
    ]
    latest = release(tmp_path, about={"months": months})
    sound = audit(chosen, today=date(2019, 12, 15))
    assert (sound.verified, sound.rechecked) == ([old.id, latest.id], [latest.id])
    assert (sound.problems, sound.warnings) == ([], ["The period has no comments in 2019-09."])

    damage(old.path / "matrices/term.feather")
    monkeypatch.setattr(suites, "ROUNDING", -0.5)  # as if an upgrade had made a check stricter
    late = audit(chosen, today=date(2020, 2, 8))
    assert late.problems[0] == f"{old.id}: matrices/term.feather has changed"
    assert late.problems[1].startswith(f"{latest.id}: neighbors: rows that fail 'score by term")
    assert "stale: its comments end on 2019-10-31, 100 days ago" in late.warnings[0]


def test_the_audit_names_a_dump_that_is_passed_over_for_its_name(tmp_path):
    for name in ("RC_2020-01.zst", "RC_2020-01.zst.torrent", "RC_2020-02.zst.1", "README"):
        (tmp_path / name).touch()
    warning = audit(settings_for(tmp_path, dumps=tmp_path)).warnings[0]
    assert warning.startswith(f"Passed over in {tmp_path}: RC_2020-02.zst.1. If")
