{{ config(materialized='incremental', incremental_strategy='microbatch', batch_size='day', begin='2024-03-29',
          event_time='day', event_time_format='%Y%m%d', lookback=0, reads={'daily': '1 day'}) }}
select '{{ model.batch.id }}' as day, count(*) as events, max(version) as version from {{ ref('daily') }}
