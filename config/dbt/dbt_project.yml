name: bikes
profile: bikes

flags:
  send_anonymous_usage_stats: false

vars:
  bike_kinds: [classic, electric, cargo]

models:
  bikes:
    +begin: "2024-01-01"
    +batch_size: day
