# One image for Airflow's components and for Spark's master and workers, so that a driver and its
# executors always have the same Python, packages and paths.
FROM python:3.14-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/subsim
COPY requirements.txt pyproject.toml README.md ./
RUN pip install --no-cache-dir --constraint requirements.txt uv \
    && uv pip install --system --no-cache --compile-bytecode --constraint requirements.txt \
        --requirement pyproject.toml --extra postgres
COPY include include
COPY dags dags
COPY jobs jobs
COPY plugins plugins
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

# The host's user, who then owns the releases and needs no one else to read the dumps.
ARG HOST_UID=1000
RUN useradd --create-home --non-unique --uid "$HOST_UID" subsim \
    && install --directory --owner subsim /data/home
USER subsim
WORKDIR /home/subsim

# What `subsim env` would export: `airflow` is the launcher that knows `dags backfill`.
ENV SUBSIM_HOME=/data/home \
    AIRFLOW_HOME=/data/home/airflow \
    PATH=/data/home/airflow/bin:$PATH
