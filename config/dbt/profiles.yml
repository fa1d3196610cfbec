bikes:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: "{{ env_var('BIKES_DATABASE', 'bikes.duckdb') }}"
      schema: analytics
      threads: "{{ env_var('BIKES_THREADS', '4') | as_number }}"
