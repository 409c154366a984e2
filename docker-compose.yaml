# Airflow on PostgreSQL, with a standalone Spark cluster. docs/operations.md has the first steps.
name: subsim

x-subsim: &subsim
  image: subsim:local
  pull_policy: never
  init: true
  restart: unless-stopped
  # Drivers and executors must see these at the same paths.
  volumes:
    - home:/data/home
    - type: bind
      source: ${DUMPS:-./subsim-home/dumps}
      target: /data/dumps
      read_only: true
      bind: {create_host_path: false}
    - type: bind
      source: ${OUTPUT:-./subsim-home/published}
      target: /data/published
      bind: {create_host_path: false}

x-spark-environment: &spark-environment
  SPARK_CONF_DIR: /data/home/spark-conf

x-airflow: &airflow
  <<: *subsim
  env_file: .env # for SUBSIM_ settings and AIRFLOW__ options
  environment:
    <<: *spark-environment
    SUBSIM_DUMPS: /data/dumps
    SUBSIM_OUTPUT: /data/published
    SUBSIM_MASTER: spark://spark-master:7077
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?put one in .env}@postgres:5432/airflow
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__API__HOST: 0.0.0.0 # of the container; the host publishes it on loopback only
    AIRFLOW__API__PORT: "8080"
  depends_on:
    prepare: {condition: service_completed_successfully}

x-patience: &health-check
  interval: 30s
  timeout: 30s
  retries: 3
  start_period: 2m

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put one in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *health-check
      interval: 5s
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, airflow]

  # Generates the secret without which Spark's master and workers accept no connection.
  spark-secret:
    <<: *subsim
    build:
      context: .
      args: ["HOST_UID=${HOST_UID:-1000}", http_proxy, https_proxy, no_proxy]
    pull_policy: build
    restart: "no"
    environment: *spark-environment
    command:
      - sh
      - -ec
      - |
        umask 077; mkdir -p "$$SPARK_CONF_DIR"; cd "$$SPARK_CONF_DIR"
        grep -qs '^spark.authenticate.secret .' spark-defaults.conf && exit
        secret=$$(python -c 'import secrets; print(secrets.token_hex(32))')
        printf '\nspark.authenticate true\nspark.authenticate.secret %s\n' "$$secret" >> spark-defaults.conf

  # Generates Airflow's keys and password, migrates the database and saves the settings.
  prepare:
    <<: *airflow
    restart: "no"
    command: [subsim, up, --no-start]
    depends_on:
      postgres: {condition: service_healthy}
      spark-secret: {condition: service_completed_successfully}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      <<: *health-check
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8080/api/v2/monitor/health"]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health-check
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --allow-multiple, --limit, "9"]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]
    healthcheck:
      <<: *health-check
      test: [CMD, airflow, jobs, check, --job-type, TriggererJob, --allow-multiple, --limit, "9"]

  # Tasks, and so Spark's drivers, run here.
  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      api-server: {condition: service_healthy}
      spark-worker: {condition: service_healthy}
    healthcheck:
      <<: *health-check
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --allow-multiple, --limit, "9"]

  spark-master:
    <<: *subsim
    command:
      [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master, --port, "7077", --webui-port, "8081"]
    environment:
      <<: *spark-environment
      # Its pages have no login, so they may only show.
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false -Dspark.ui.killEnabled=false
    ports: ["127.0.0.1:${SPARK_UI_PORT:-8081}:8081"]
    depends_on:
      spark-secret: {condition: service_completed_successfully}
    healthcheck:
      <<: *health-check
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://spark-master:8081/json/"]

  spark-worker:
    <<: *subsim
    command:
      [spark-class, org.apache.spark.deploy.worker.Worker, --webui-port, "8082", --work-dir, /tmp/spark-work, "spark://spark-master:7077"]
    environment:
      <<: *spark-environment
      SPARK_WORKER_CORES: ${WORKER_CORES:-1}
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      spark-master: {condition: service_healthy}
    healthcheck:
      <<: *health-check
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8082/json/"]

volumes:
  database:
  home:
