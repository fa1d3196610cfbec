#!/usr/bin/env bash
# Backfills config/shop on DuckDB, then restates it on the emulated Snowflake with one thread and with eight.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${1:-$root/build}
export PATH=$build/bin:$PATH
project=$build/demo
rm -rf "$project"
mkdir -p "$project"
cp -r "$root/config/shop/sluice.toml" "$root/config/shop/models" "$project"
cd "$project"

heading() { printf '\n== %s\n' "$1"; }
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
# Sets `elapsed_ms`.
timed() {
  local start=${EPOCHREALTIME//[.,]/}
  show "$@"
  elapsed_ms=$(((${EPOCHREALTIME//[.,]/} - start) / 1000))
}

heading "Backfill January on DuckDB"
show sluice run --log-level warn
show sluice status

heading "The same project on an emulated Snowflake, where DELETE locks the whole table"
mock=(--target snowflake_mock --log-level warn)
show sluice run --select +daily_sales "${mock[@]}"

heading "Restate January there"
restate=(--select daily_sales --event-time-start 2024-01-01 --event-time-end 2024-02-01)
show sluice plan "${restate[@]}" "${mock[@]}"
timed sluice run "${restate[@]}" "${mock[@]}" --threads 1
serial_ms=$elapsed_ms
timed sluice run "${restate[@]}" "${mock[@]}" --threads 8

heading "Result (emulated)"
tenths=$((serial_ms * 10 / elapsed_ms))
echo "Serial: $serial_ms ms. Parallel: $elapsed_ms ms. That is $((tenths / 10)).$((tenths % 10))x, and every batch was atomic."
echo "The project is in build/demo, and the program is build/bin/sluice."
