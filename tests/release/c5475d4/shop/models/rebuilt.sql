{{ config(materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='2024-03-29',
          event_time='ts', lookback=0, alias='Rebuilt_Events') }}
select id, ts, version, '{{ model.batch.id }}' as batch from {{ source('raw', 'events') }}
