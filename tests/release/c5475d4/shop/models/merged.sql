{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}
select id, version from {{ source('raw', 'events') }}
{% if is_incremental() %} where version > (select min(version) from {{ this }}) {% endif %}
