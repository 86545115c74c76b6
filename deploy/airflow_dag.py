"""A nightly build from Airflow 3, with apache-airflow-providers-apache-spark.

The driver runs on the Airflow worker. It needs `spark-submit` on its PATH, the output of pack.sh in PACK_DIRECTORY,
and the AWS_* variables if the source or the lake is on S3. The connection `spark_default` specifies the master.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

PACK_DIRECTORY = "/opt/photogist"
RUN_TIMEOUT = timedelta(hours=23)  # For all attempts, so that a hung build releases the lock before the next run.
RETRY_COUNT, RETRY_DELAY = 2, timedelta(minutes=5)

with DAG(
    dag_id="photogist",
    schedule="0 2 * * *",
    start_date=datetime(2027, 1, 1, tzinfo=UTC),
    catchup=False,  # A build reads the current source, so a backfill would add nothing.
    max_active_runs=1,  # The lake's lock would reject a concurrent build.
    dagrun_timeout=RUN_TIMEOUT,  # Also counts the time that attempts spend queued.
    params={"source": "s3://photos/corpus", "lake": "s3://photos/lake"},
) as dag:
    SparkSubmitOperator(
        task_id="build",
        conn_id="spark_default",
        name="photogist",
        application=f"{PACK_DIRECTORY}/environment/jobs/build.py",
        application_args=[
            "{{ params.source }}",
            "--lake={{ params.lake }}",
            f"--config={PACK_DIRECTORY}/environment/conf/cluster.toml",
        ],
        archives=f"{PACK_DIRECTORY}/executors.tar.gz#environment",
        conf={
            "spark.pyspark.driver.python": f"{PACK_DIRECTORY}/environment/bin/python",
            "spark.pyspark.python": "./environment/bin/python",
        },
        driver_memory="4g",
        executor_memory="4g",
        retries=RETRY_COUNT,  # A retry reuses the features that were already extracted.
        retry_delay=RETRY_DELAY,
        execution_timeout=(RUN_TIMEOUT - RETRY_COUNT * RETRY_DELAY) / (RETRY_COUNT + 1),  # It applies to each attempt.
    )
