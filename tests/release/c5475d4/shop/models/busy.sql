select * from {{ ref('totals') }} where parts > 0
