{{ config(materialized='incremental', incremental_strategy='partition', partition_key='kind', batch_size='day',
          begin='2024-03-29', event_time='ts', lookback=0) }}
select id, ts, kind, version from {{ source('raw', 'events') }}
