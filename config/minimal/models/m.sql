select cast(timestamptz '{{ model.batch.event_time_start }}' as date) as day, n as id
from range({{ var('rows_per_day', 100) }}) as numbers(n)
