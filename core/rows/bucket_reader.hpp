#pragma once

#include <functional>

#include "core/plan/planner.hpp"
#include "core/rows/read_counts.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {

/// One job being read.
struct JobRead {
  const Model& model;
  const Job& job;
  CallOptions call_options;
  ReadCounts& counts;
};

/// Reads a job within a warehouse's spool. A query that runs out is tried again alone, and fewer run at once from then
/// on. If it still runs out, it is halved by a hash of `split_by`. So a failed query is never repeated under the same
/// load. Throws Error, with the cure, if a bucket cannot be made to fit.
class BucketReader {
 public:
  /// `why_whole` says what keeps the job from being split, if anything does.
  BucketReader(Warehouse& reader, const JobRead& read, std::string why_whole = "");

  /// Calls `read` for the job as one query. False if it must be split, and nothing was read.
  bool try_whole(const std::function<void()>& read) { return try_bucket({}, read); }
  /// Calls `read` for buckets that together are the job.
  void read_all(const std::function<void(HashBucket)>& read, HashBucket bucket = {});

 private:
  [[nodiscard]] std::int64_t rows_in(HashBucket bucket) const;
  bool try_bucket(HashBucket bucket, const std::function<void()>& read);
  /// The error, if the bucket ran out of spool with no other query running.
  std::optional<Error> read_alone_if_need_be(HashBucket bucket, const std::function<void()>& read);
  [[nodiscard]] Error does_not_fit(const Error& cause) const;

  Warehouse& reader_;
  const JobRead& read_;
  std::string why_whole_;
};

}  // namespace sluice
