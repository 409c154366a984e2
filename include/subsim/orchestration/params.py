"""DAG params, made from the settings model, and what one run's params and dates ask for."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import Context, Param

from subsim.errors import SubsimError
from subsim.names import NameKind, parse_names
from subsim.orchestration.installation import SIMILARITY_REFRESH, dag_settings
from subsim.release.candidate import Origin
from subsim.settings import PER_RUN, SHAPING, Settings, parse_settings

RELEASE_SETTINGS = SHAPING + PER_RUN
# The trigger form shows these, and folds the rest.
USUAL = ("name", "included_subreddits", "panel_by", "from_date", "to_date", "top_n", "exclude_nsfw")
# These params take names, not paths, so that triggering a run cannot read the server's files.
NAME_LISTS: dict[str, tuple[NameKind, str]] = {
    "included_subreddits": (
        "subreddit",
        "Subreddits to use instead of the largest, on separate lines or with commas. "
        "If empty, the deployment's list is used, if it has one.",
    ),
    "excluded_authors": (
        "author",
        "Authors to ignore, such as bots, on separate lines or with commas. "
        "They are added to the deployment's list, if it has one.",
    ),
}
BACKFILL_NOTE = (
    "In a backfill, Airflow drops what you type in these fields unless you tick "
    '"Override parameters on existing runs", even for new runs.'
)
ORIGINS: dict[str, Origin] = {
    "scheduled": "schedule",
    "asset_triggered": "schedule",
    "backfill": "backfill",
}


def _param(name: str, schema: dict[str, Any], default: Any) -> Param:
    if name in NAME_LISTS:
        schema = {"type": ["null", "array"], "items": {"type": "string"}}
        default, schema["description"] = None, NAME_LISTS[name][1]
    if "anyOf" in schema:
        # Airflow's form draws an optional field only from a list of types.
        kind = schema.pop("anyOf")[0]
        schema |= kind | {"type": ["null", kind["type"]]}
        if "enum" in kind:
            schema["enum"] = [None, *kind["enum"]]
    if schema["type"] == "array":
        schema["examples"] = schema["items"]["enum"]  # which the form shows as a multiple choice
        if "minItems" not in schema:
            schema["type"] = ["null", "array"]
    if name == USUAL[0]:
        schema["description"] += f" {BACKFILL_NOTE}"
    elif name not in USUAL:
        schema["section"] = "More settings"
    # The form says only "Bad Request" of text that fails a pattern, so the first task checks text.
    schema = {key: value for key, value in schema.items() if key not in ("default", "pattern")}
    schema["title"] = name
    return Param(default, **schema)


def release_params() -> dict[str, Param]:
    """A typed param for each setting of a release, whose default is the deployment's value."""
    schemas = Settings.model_json_schema()["properties"]
    deployed = dag_settings().model_dump(mode="json")
    names = dict.fromkeys(USUAL + RELEASE_SETTINGS)
    return {name: _param(name, schemas[name], deployed[name]) for name in names}


def month_param() -> dict[str, Param]:
    description = (
        "YYYY-MM. If empty, the month of the logical date, or else the last whole month. "
        "Leave it empty in a backfill, where each run has its own month."
    )
    return {"month": Param(None, description, title="month", type=["null", "string"])}


def refuse_unknown(dag_id: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name in known:
            continue
        if name in RELEASE_SETTINGS:
            advice = f"Give it to {SIMILARITY_REFRESH}, or make it a setting of the deployment."
        else:
            advice = f"Its params are: {', '.join(known) or 'none'}."
        raise SubsimError(f"{name!r} is not a param of {dag_id}. {advice}")


def month_of(asked: str | None, logical_date: datetime | None, today: date) -> str:
    """The month of a run of any kind. Its data interval is no guide: it depends on the kind."""
    last_whole = f"{today.replace(day=1) - timedelta(days=1):%Y-%m}"
    named = f"{logical_date.astimezone(UTC):%Y-%m}" if logical_date else last_whole
    # The UI proposes the present as the logical date, and no dump of the present month exists.
    if not (asked and asked.strip()):
        return min(named, last_whole)
    if not (typed := re.fullmatch(r"(\d{4})[-/.](0?[1-9]|1[0-2])(?:[-/.]0?1)?", asked.strip())):
        raise SubsimError(f"Bad value {asked!r} for month: write it as YYYY-MM, such as 2019-01.")
    return f"{typed[1]}-{int(typed[2]):02}"


def run_month(context: Context) -> str:
    run = context["dag_run"]
    # `wait_for_dump` saves the month, so that a run keeps it when the calendar moves on.
    pinned = context["ti"].xcom_pull(task_ids="wait_for_dump", key="month")
    return pinned or month_of(
        context["params"]["month"], run.logical_date, datetime.now(UTC).date()
    )


def run_origin(context: Context) -> Origin:
    return ORIGINS.get(context["dag_run"].run_type, "manual")


def check_params(context: Context) -> None:
    dag = context["dag"]
    refuse_unknown(dag.dag_id, context["params"], list(dag.params))


def run_settings(context: Context, deployed: Settings, scratch: Path) -> Settings:
    """The deployment's settings under this run's params. Name lists become files in `scratch`."""
    check_params(context)
    values: dict[str, Any] = deployed.model_dump()
    params: Mapping[str, Any] = context["params"]
    for name in params.keys() & set(RELEASE_SETTINGS):
        if name == "matrices":
            values[name] = params[name] or []
        elif name in ("name", "phrases_from") and params[name]:
            values[name] = "-".join(params[name].split())  # `my five` is the link my-five
        elif name not in NAME_LISTS:
            values[name] = params[name]
        elif parse_names(entries := _entries(params[name]), NAME_LISTS[name][0], name):
            values[name] = scratch / name
            values[name].write_text("\n".join(entries), encoding="utf-8")
    settings = parse_settings(values)
    run = context["dag_run"]
    if run.dag_id == SIMILARITY_REFRESH and run_origin(context) == "backfill":
        assert run.data_interval_end
        sunday = run.data_interval_end.astimezone(UTC).date() - timedelta(days=1)
        return parse_settings(values | {"to_date": min(sunday, settings.to_date or sunday)})
    return settings


def _entries(lines: list[str] | None) -> list[str]:
    kept = (line for line in lines or () if not line.lstrip().startswith("#"))
    return [entry for line in kept for entry in re.split("[,;]", line)]
