-- The clocks change on the third day.
{{ config(materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='2024-03-29',
          event_time='ts', lookback=0) }}
select id, ts, version, '{{ var("label") }}' as label, '{{ model.batch.id }}' as batch
from {{ source('raw', 'events') }}
where id >= {{ var('least') }}
