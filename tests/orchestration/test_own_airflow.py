"""A stock Airflow that no subsim command has prepared, set up from docs/airflow.md alone."""

import json
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from selenium.webdriver import Keys

import subsim
from subsim.explorer.app import ASSETS, ROUTERS
from subsim.settings import deployed_settings

CHECKOUT = Path(__file__).parents[2]
REFRESH = "similarity_refresh"
LOGS_OFF = "--skip-serve-logs"  # log servers listen on every interface
COMPONENTS = ("api-server", "dag-processor", f"triggerer {LOGS_OFF}", f"scheduler {LOGS_OFF}")


@pytest.fixture(scope="module")
def airflow(operator, postgres):
    team, port = operator.folder / "team", operator.free_port()
    url = f"http://127.0.0.1:{port}"
    operator.environment |= {
        "AIRFLOW_HOME": str(team),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres.url,
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "builtins.str",  # so that no host is asked for logs
        "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",  # the tests share two cores
        # What Kubernetes and other programs leave behind.
        "SUBSIM_PORT": "tcp://127.0.0.1:80",
        "SUBSIM_SERVICE_HOST": "127.0.0.1",
        "PYSPARK_DRIVER_PYTHON": "jupyter",
        "SPARK_HOME": str(operator.folder),
        "SUBSIM_TOP_K": "7",
    }
    operator.run("airflow db migrate")

    page = (CHECKOUT / "docs/airflow.md").read_text().replace("pip install", "# installed already:")
    page = page.replace("/path/to/subsim", shlex.quote(str(CHECKOUT)))
    page = page.replace("/data/subsim", shlex.quote(str(operator.home)))
    install, finish = (f"set -e\n{code}" for code in re.findall(r"(?s)```sh\n(.*?)```", page))
    operator.environment["SUBSIM_HOME"] = operator.run(f'{install}printf %s "$SUBSIM_HOME"')
    shutil.copy(CHECKOUT / "examples/downstream_dag.py", team / "dags")
    before = operator.run("subsim doctor", status=1)

    running = [operator.start(f"cd / && exec airflow {component}") for component in COMPONENTS]

    def is_healthy():
        try:
            health = httpx.get(f"{url}/api/v2/monitor/health", trust_env=False).json()
        except httpx.TransportError:
            return False
        parts = ("scheduler", "triggerer", "dag_processor")
        return all(health[part]["status"] == "healthy" for part in parts)

    operator.until(is_healthy, alive=running)
    operator.log_in(port, team / "simple_auth_manager_passwords.json.generated")
    yield SimpleNamespace(url=url, home=team, doctor_before=before, doctor=operator.run(finish))
    operator.leave()  # before the database stops


@pytest.fixture(scope="module")
def published(operator, airflow, sample_dumps):
    operator.ask("dags/after_subsim", "PATCH", is_paused=False)
    (operator.dumps / "RC_2020-02.zst.1").touch()
    shutil.copy(sample_dumps / "RC_2019-10.zst", operator.dumps)
    return operator.finished(operator.until(lambda: operator.runs("after_subsim"))[0])


def log_in(browser, operator, address):
    browser.execute_cdp_cmd("Network.clearBrowserCookies", {})
    browser.get(address)
    browser.one("input[name=username]").send_keys("admin")
    browser.one("input[name=password]").send_keys(operator.password, Keys.ENTER)
    browser.until(lambda: "/auth/" not in browser.current_url)


def test_the_doctor_says_what_is_left_to_do(airflow):
    faults = re.findall(r"(?m)^FAULT +(\w+)", airflow.doctor_before)
    assert faults == ["Components", "DAGs"] and "`airflow triggerer`" in airflow.doctor_before
    assert "FAULT" not in airflow.doctor and "ok     Pool: default_pool" in airflow.doctor


def test_the_doctor_finds_what_would_make_tasks_wait_or_fail(operator, airflow, tmp_path):
    shutil.copytree(airflow.home / "dags", tmp_path / "dags")
    (tmp_path / "dags/release_audit.py").write_text("# an older version")
    wrong = {
        "AIRFLOW__SUBSIM__POOL": "absent",
        "AIRFLOW__SUBSIM__SPARK_CONN_ID": "absent",
        "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(tmp_path),
        "SUBSIM_HOME": "relative",
    }
    said = json.loads(operator.run("subsim doctor --json 2>/dev/null", status=1, **wrong))
    assert said["faults"] == ["Airflow's variables", "DAG files", "Plugins", "Pool", "Connections"]
    assert "airflow pools set absent" in said["checks"]["Pool"]


def test_it_publishes_and_starts_a_downstream_dag(operator, airflow, published):
    release = operator.latest()
    assert published["state"] == "success"
    task = f"dags/after_subsim/dagRuns/{published['dag_run_id']}/taskInstances/load"
    assert operator.ask(f"{task}/xcomEntries/return_value")["value"] == [str(release)]
    (event,) = operator.ask("assets/events?source_task_id=publish")["asset_events"][:1]
    assert event["extra"] == {"release": release.name, "path": str(release), "link": "latest"}
    assert subsim.open_release(release).table("neighbors")["rank"].max() == 7
    assert deployed_settings(operator.home).top_k == 7
    assert not [path for path in airflow.home.iterdir() if re.match("notice|job-", path.name)]
    logs = [line for run in operator.runs(REFRESH) for line in operator.log(run, "ingest")]
    assert "Passed over, as not comments: RC_2020-02.zst.1." in logs


@pytest.mark.parametrize(("zone", "year"), [("America/Los_Angeles", 2017), ("Asia/Tokyo", 2018)])
def test_the_backfill_form_runs_the_months_typed(operator, airflow, browser, zone, year):
    browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})
    log_in(browser, operator, f"{airflow.url}/dags/monthly_ingest")
    browser.one("[data-testid=trigger-dag-button]").click()
    browser.with_text("Backfill", within="*[@role='dialog']").click()
    browser.one("[data-testid=datetime-input]")
    pickers = browser.find_elements("css selector", "[data-testid=datetime-input]")
    field = "input[placeholder='YYYY/MM/DD']"

    def closed_by_a_click_outside():
        browser.with_text("Date Range").click()  # which the picker ignores while it is opening
        return not browser.texts(field)

    for picker, day in zip(pickers, ("10/01", "12/31"), strict=True):
        picker.click()
        browser.one(field).send_keys(f"{year}/{day}")
        browser.until(closed_by_a_click_outside)
    browser.with_text("3 runs will be triggered.")
    browser.with_text("Run Backfill", within="footer").click()

    def runs():
        return [r for r in operator.runs("monthly_ingest") if f"__{year}" in r["dag_run_id"]]

    months = [f"{year}-10", f"{year}-11", f"{year}-12"]
    browser.until(lambda: len(runs()) >= len(months))
    assert [run["dag_run_id"][10:17] for run in runs()] == months
    assert [run["logical_date"][:7] for run in runs()] == months
    operator.until(lambda: runs()[0]["note"] == f"The comments of {year}-10.")
    backfill = operator.ask("backfills?dag_id=monthly_ingest&order_by=-id")["backfills"][0]
    assert not backfill["from_date"].endswith("T00:00:00Z")  # the browser's zone was used
    operator.ask(f"backfills/{backfill['id']}/cancel", "PUT")


def test_a_bad_param_is_explained_where_the_log_opens(operator, airflow, published, browser):
    log_in(browser, operator, f"{airflow.url}/dags/{REFRESH}")
    browser.one("[data-testid=trigger-dag-button]").click()
    browser.one("#element_name").send_keys("/five")
    assert len(browser.texts("[id^=element_]:is(input, textarea)")) < 10
    browser.one("[data-testid=trigger-dag-submit]").click()
    browser.until(lambda: "/runs/manual" in browser.current_url)
    assert operator.finished(operator.runs(REFRESH)[-1])["state"] == "failed"
    browser.get(f"{browser.current_url.partition('?')[0]}/tasks/ingest")
    cause = "Bad value 'latest/five' for name"
    browser.until(lambda: cause in browser.one("body").text)
    assert "task_runner.py" not in browser.one("body").text
    assert cause in (operator.airflow_home / "notices.log").read_text()


def test_anonymous_requests_get_nothing(airflow):
    names = {"typed": "python", "a": "python", "b": "rust", "fingerprint": "0"}
    paths = [route.path.format(**names) for router in ROUTERS for route in router.routes]
    paths += [f"/static/{name}" for name in ASSETS] + ["/docs", "/openapi.json", "/r/tiny", "/x/y"]
    with httpx.Client(base_url=f"{airflow.url}/subsim", trust_env=False, timeout=60) as client:
        for path in paths:
            response = client.get(path)
            assert (response.status_code, list(response.json())) == (401, ["detail"]), path
            page = client.get(path, headers={"Accept": "text/html"})
            assert (page.status_code, page.text) == (307, ""), path
        forged = client.get("/r/python", headers={"Cookie": "_token=forged"})
        assert forged.status_code in (401, 403)
        assert "python" not in forged.text


def test_an_explorer_link_leads_through_the_login(operator, airflow, published, browser):
    link = f"{airflow.url}/subsim/r/python?measure=term"
    log_in(browser, operator, link)
    browser.one("#neighbors")
    assert browser.current_url == link


def test_a_logged_in_user_explores_inside_the_ui(operator, airflow, published, browser):
    log_in(browser, operator, airflow.url)
    browser.one("a[href$='/plugin/subsim-explorer']").click()
    browser.switch_to.frame(browser.one("iframe"))

    browser.one("#search").send_keys("pyth")
    browser.until(lambda: browser.texts("[role=option] span:first-child")[:1] == ["r/python"])
    browser.one("#search").send_keys(Keys.ENTER)
    browser.one("#weekly-chart .point")
    wanted = subsim.open_release(operator.output).neighbors("python")["neighbor"]
    assert browser.texts("#neighbors .subreddit") == [f"r/{name}" for name in wanted]
    browser.find_element("link text", "Map").click()
    browser.until(lambda: browser.texts(".labels a"))
    ours = [url for url in browser.requested() if url.startswith("http")]
    assert [url for url in ours if not url.startswith(airflow.url)] == []
