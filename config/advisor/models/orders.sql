{{ config(materialized='table') }}

select order_id, updated_at from {{ source('raw', 'orders') }}
