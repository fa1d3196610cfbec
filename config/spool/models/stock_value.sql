-- One query for each subtype of the recipe's output.
{{ config(materialized='incremental', incremental_strategy='partition', partition_key='subtype') }}

select subtype, count(*) as parts, sum(total) as value
from {{ ref('clean_parts') }}
group by subtype
