#include "core/rows/bucket_reader.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

namespace sluice {

BucketReader::BucketReader(Warehouse& reader, const JobRead& read, std::string why_whole)
    : reader_{reader}, read_{read}, why_whole_{std::move(why_whole)} {
  read.counts.pieces = std::max(read.counts.pieces, read.job.pieces);
}

std::int64_t BucketReader::rows_in(HashBucket bucket) const {
  return read_.job.rows == 0 ? 0 : std::max<std::int64_t>(1, read_.job.rows / bucket.modulus);
}

void BucketReader::read_all(const std::function<void(HashBucket)>& read, HashBucket bucket) {
  if (try_bucket(bucket, [&] { read(bucket); })) return;
  for (const HashBucket half : bucket.halves()) read_all(read, half);
}

// Once one bucket has proved too large, others of its size are halved without being tried.
bool BucketReader::try_bucket(HashBucket bucket, const std::function<void()>& read) {
  const std::string& split_by = read_.model.split_by;
  const bool can_halve = !split_by.empty() && bucket.modulus < max_pieces;
  if (bucket.modulus >= read_.counts.pieces && !(can_halve && reader_.spool().is_too_large(rows_in(bucket)))) {
    const std::optional<Error> failure = read_alone_if_need_be(bucket, read);
    if (!failure) return true;
    if (!can_halve) throw does_not_fit(*failure);
    log::warn(read_.call_options.subject, formatted("out of spool by itself; splitting by {}", split_by));
  }
  if (!why_whole_.empty()) {
    throw Error{
        ErrorKind::fatal,
        formatted("it does not fit in spool, and the model {}, so splitting by {} might give other rows; keep all "
                  "rows that it compares under one value of that column, or ask for more spool",
                  why_whole_, split_by)};
  }
  read_.counts.pieces = std::max(read_.counts.pieces, 2 * bucket.modulus);
  return false;
}

std::optional<Error> BucketReader::read_alone_if_need_be(HashBucket bucket, const std::function<void()>& read) {
  for (bool alone = false;; alone = true) {
    const auto arrived = std::chrono::steady_clock::now();
    const SpoolGate::Pass pass = reader_.spool().enter(rows_in(bucket), alone, reader_.stop_token());
    read_.counts.wait += std::chrono::steady_clock::now() - arrived;
    try {
      read();
      pass.succeeded();
      return std::nullopt;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::out_of_spool) throw;
      ++read_.counts.spool_errors;
      if (pass.ran_out(bucket.is_whole())) return error;
    }
    log::warn(read_.call_options.subject, "out of spool; running fewer queries at once, and this one alone");
  }
}

Error BucketReader::does_not_fit(const Error& cause) const {
  const std::string& split_by = read_.model.split_by;
  const std::string what = read_.job.partition ? "partition " + read_.job.id : "the query";
  const std::string cure = split_by.empty()
                               ? "by itself; set split_by to a column with many values, or ask for more spool"
                               : formatted(
                                     "even in {} pieces, so too many rows share one {}; choose a split_by with more "
                                     "values, or ask for more spool",
                                     max_pieces, split_by);
  Error error{cause.kind, formatted("{} runs out of spool {}\n{}", what, cure, cause.what()), cause.native_code};
  error.statement = cause.statement;
  return error;
}

}  // namespace sluice
