"""DAG params, made from the settings model, and what one run's params and dates ask for."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import Context, Param

from subsim.errors import SubsimError
from subsim.orchestration.airflow_home import SIMILARITY_REFRESH, AirflowHome
from subsim.release.candidate import Origin
from subsim.settings import LINK_NAME, PER_RUN, SHAPING, Settings, load_settings

RELEASE_SETTINGS = SHAPING + PER_RUN
# These params take names, not paths, so that triggering a run cannot read the server's files.
NAME_LISTS = {
    "included_subreddits": "Subreddits to use instead of the largest, one on each line. "
    "If empty, the deployment's list is used, if it has one.",
    "excluded_authors": "Authors to ignore, such as bots, one on each line. "
    "They are added to the deployment's list, if it has one.",
}
ORIGINS: dict[str, Origin] = {
    "scheduled": "schedule",
    "asset_triggered": "schedule",
    "backfill": "backfill",
}


def _param(name: str, schema: dict[str, Any], default: Any) -> Param:
    schema = {key: value for key, value in schema.items() if key != "default"} | {"title": name}
    description = schema.pop("description")
    if name in NAME_LISTS:
        return Param(
            None, NAME_LISTS[name], title=name, type=["null", "array"], items={"type": "string"}
        )
    if "anyOf" in schema:
        # Airflow's form draws an optional field only from a list of types.
        kind = schema.pop("anyOf")[0]
        schema |= kind | {"type": ["null", kind["type"]]}
    if schema["type"] == "array":
        schema["examples"] = schema["items"]["enum"]  # which the form shows as a multiple choice
        if "minItems" not in schema:
            schema["type"] = ["null", "array"]
    if name == "phrases_from":
        schema["pattern"] = LINK_NAME
    return Param(default, description, **schema)


def settings_params(names: Iterable[str]) -> dict[str, Param]:
    """A typed param for each setting, whose default is the deployment's value."""
    schemas = Settings.model_json_schema()["properties"]
    deployed = AirflowHome.current().settings().model_dump(mode="json")
    return {name: _param(name, schemas[name], deployed[name]) for name in names}


def month_param() -> dict[str, Param]:
    description = "YYYY-MM. If empty, the month of the logical date, or else the last whole month."
    pattern = r"^\d{4}-(0[1-9]|1[0-2])$"
    return {
        "month": Param(None, description, title="month", type=["null", "string"], pattern=pattern)
    }


def refuse_unknown(dag_id: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name in known:
            continue
        if name in RELEASE_SETTINGS:
            advice = f"Give it to {SIMILARITY_REFRESH}, or to `subsim up` for every run."
        else:
            advice = f"Its params are: {', '.join(known) or 'none'}."
        raise SubsimError(f"{name!r} is not a param of {dag_id}. {advice}")


def month_of(asked: str | None, logical_date: datetime | None, today: date) -> str:
    """The month of a run of any kind. Its data interval is no guide: it depends on the kind."""
    last_whole = f"{today.replace(day=1) - timedelta(days=1):%Y-%m}"
    named = f"{logical_date.astimezone(UTC):%Y-%m}" if logical_date else last_whole
    # The UI proposes the present as the logical date, and no dump of the present month exists.
    return asked or min(named, last_whole)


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


def run_settings(context: Context, master: str, scratch: Path) -> Settings:
    """The deployment's settings under this run's params. Name lists become files in `scratch`."""
    check_params(context)
    values: dict[str, Any] = AirflowHome.current().settings().model_dump() | {"master": master}
    params: Mapping[str, Any] = context["params"]
    for name in params.keys() & set(RELEASE_SETTINGS):
        if name == "matrices":
            values[name] = params[name] or []
        elif name not in NAME_LISTS:
            values[name] = params[name]
        elif params[name]:
            values[name] = scratch / name
            values[name].write_text("\n".join(params[name]), encoding="utf-8")
    settings = load_settings(**values)
    run = context["dag_run"]
    if run.dag_id == SIMILARITY_REFRESH and run_origin(context) == "backfill":
        assert run.data_interval_end
        sunday = run.data_interval_end.astimezone(UTC).date() - timedelta(days=1)
        return load_settings(**values | {"to_date": min(sunday, settings.to_date or sunday)})
    return settings
