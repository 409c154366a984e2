"""Waiting for dumps in the triggerer, where weeks of it cost no worker."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from airflow.sdk import Asset, AssetWatcher, BaseSensorOperator, Context
from airflow.triggers.base import BaseEventTrigger, BaseTrigger, TriggerEvent

from subsim.errors import SubsimError, TransientError
from subsim.messages import log
from subsim.orchestration import options
from subsim.orchestration.arrival import Arrivals, scan_folder
from subsim.orchestration.installation import dag_settings, prepare_home
from subsim.orchestration.notices import no_retry_for_bad_data, report
from subsim.orchestration.params import check_params, run_month


async def _scans(month: str | None = None) -> AsyncIterator[Arrivals]:
    quiet = options.QUIET.total_seconds()
    settings = await asyncio.to_thread(dag_settings)
    said: list[str] = []
    while True:
        try:
            arrivals = await asyncio.to_thread(scan_folder, settings, quiet, month)
        except (SubsimError, TransientError, OSError) as error:
            # A share that is unmounted for an hour should not end a wait of weeks.
            news = [str(error)]
        else:
            news = arrivals.lines()
            yield arrivals
        if news and news != said:
            log.info("%s", " ".join(news))
        said = news
        await asyncio.sleep(max(quiet / 4, 1))


class MonthArrived(BaseTrigger):
    def __init__(self, month: str) -> None:
        super().__init__()
        self.month = month

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.MonthArrived", {"month": self.month}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        async for arrivals in _scans(self.month):
            if arrivals.completes(self.month):
                yield TriggerEvent([dump.path.name for dump in arrivals.settled])
                return


class FolderChanged(BaseEventTrigger):
    """Fires when the dumps that have settled are not the ones that it last saw."""

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.FolderChanged", {}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        seen: dict[Path, str] = {}
        async for arrivals in _scans():
            # A file that is changing keeps its last state until it has settled again.
            now = {path: seen[path] for path in arrivals.arriving if path in seen}
            now |= {dump.path: stamp for dump, stamp in arrivals.settled.items()}
            if now != seen:
                changed = {path.name for path, _ in now.items() ^ seen.items()}
                yield TriggerEvent({"changed": sorted(changed)[:100]})
            seen = now


DUMPS = Asset("subsim_dumps", watchers=[AssetWatcher(name="subsim_dumps", trigger=FolderChanged())])


class DumpSensor(BaseSensorOperator):
    """Waits until the run's month is in the folder and has stopped changing, or is held."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(timeout=options.DUMP_TIMEOUT, **kwargs)

    def execute(self, context: Context) -> None:
        from subsim.status import status

        with no_retry_for_bad_data(context):
            settings = prepare_home()
            check_params(context)
            month = run_month(context)
            context["ti"].xcom_push("month", month)
            if not context["dag_run"].note:
                context["ti"].update_dagrun_note(f"The comments of {month}.")
            log.info("Looking for the comments of %s in %s.", month, settings.dumps)
            arrivals = scan_folder(settings, options.QUIET.total_seconds(), month)
            if arrivals.completes(month):
                return self.arrived(context, [dump.path.name for dump in arrivals.settled])
            held = any(m.month == month and m.complete for m in status(settings).months)
            if held and not arrivals.arriving:
                return report(context, [f"{month} is held already, so its dump is not needed."])
        wanted = f"Put RC_{month}.zst, or a dump for each of its days, in {settings.dumps}."
        report(context, [*arrivals.lines(), *[wanted] * (not arrivals.arriving)])
        self.defer(trigger=MonthArrived(month), method_name="arrived", timeout=options.DUMP_TIMEOUT)

    def arrived(self, context: Context, event: list[str]) -> None:
        report(context, [f"Files arrived: {len(event)} ({', '.join(event)})."])
