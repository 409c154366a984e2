"""A look at what is published: are the files whole, the data sound, the months current?"""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from subsim.dump_names import month_in_name
from subsim.ingest.discovery import discover
from subsim.messages import some
from subsim.quality.inspection import inspect
from subsim.quality.months import gaps
from subsim.release.catalog import read_catalog
from subsim.release.layout import as_candidate, read_manifest, release_folder
from subsim.release.links import LATEST
from subsim.release.publishing.integrity import verify_output
from subsim.release.verdict import Verdict
from subsim.runtime.tasks import run_here
from subsim.settings import Settings

# A month's dump comes days or weeks after the month ends, so a sound series lags by two months.
STALE_AFTER = timedelta(days=75)


class Audit(BaseModel):
    verified: list[str]  # releases whose every file was hashed
    rechecked: list[str]  # of those, the linked ones, whose every row was checked again
    problems: list[str]
    warnings: list[str]


def _misnamed_dumps(settings: Settings) -> list[str]:
    found = discover(filter(Path.exists, [settings.dumps]), settings.columns)
    accounted_for = {None, *(dump.month for dump in found.dumps)}
    misnamed = [p.name for p in found.passed_over if month_in_name(p.name) not in accounted_for]
    advice = "If one is a whole dump, give it a name such as RC_2019-10.zst."
    return [f"Passed over in {settings.dumps}: {some(misnamed)}. {advice}"] if misnamed else []


def audit(settings: Settings, today: date | None = None) -> Audit:
    output = settings.output
    catalog = read_catalog(output)
    found = verify_output(output)
    problems = [f"{name}: {problem}" for name, each in found.items() for problem in each]
    whole = [link.id for link in catalog.links.values() if found.get(link.id) == []]
    rechecked = list(dict.fromkeys(whole))
    for release in rechecked:
        checks = inspect(as_candidate(release_folder(output, release)), run_here).checks
        problems += [f"{release}: {failure}" for failure in Verdict(checks=checks).failures]

    warnings = _misnamed_dumps(settings)
    if LATEST not in catalog.links:
        warnings.append(f"Nothing is published as {LATEST} yet.")
    elif catalog.links[LATEST].id in rechecked:
        provenance = read_manifest(release_folder(output, catalog.links[LATEST].id)).provenance
        age = (today or datetime.now(UTC).date()) - provenance.last_day
        if age > STALE_AFTER and not settings.to_date:
            warnings.append(
                f"{LATEST} is stale: its comments end on {provenance.last_day}, {age.days:,} days "
                "ago. Add newer dumps."
            )
        if (missing := gaps(provenance.months)).observed:
            warnings.append(missing.detail)
    verified = [entry.id for entry in catalog.releases if entry.id in found]
    return Audit(verified=verified, rechecked=rechecked, problems=problems, warnings=warnings)
