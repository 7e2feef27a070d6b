# Dagster's instance settings. `ingest up` uses this file, and the checkout's dagster.yaml is a link to it.

telemetry:
  enabled: false
nux:
  enabled: false

# Keeps a line for each event of each run out of the server's log. The UI still has them.
python_logs:
  python_log_level: INFO

run_queue:
  # The default would let each run wait up to 5 s.
  dequeue_interval_seconds: 1

concurrency:
  runs:
    # Loads take turns at a DuckDB file, so more runs would only wait.
    max_concurrent_runs: 4
    tag_concurrency_limits:
      - key: ingest/entity
        value: {applyLimitPerUniqueValue: true}
        limit: 1

# The sensor ticks 17,000 times a day.
retention:
  sensor:
    purge_after_days: {skipped: 1, failure: 7, success: 30}
