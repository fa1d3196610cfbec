{{ config(materialized='table') }}
select region, count(*) as parts from {{ ref('parts') }} join {{ ref('regions') }} using (kind) group by region
