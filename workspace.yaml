# What `dagster dev` loads in this checkout: the sample project in ./demo, which is created if absent.
# For a project of your own, name the module ingest_platform.definitions and set INGEST_PROJECT.
load_from:
  - python_module:
      module_name: ingest_platform.orchestration.sample
      location_name: ingest
