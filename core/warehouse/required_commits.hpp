#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace sluice {

/// A pool-wide sequence number. The one at which a session was opened also identifies that session.
using PoolSequence = std::uint64_t;

/// The commits that a call must see, where a session may miss those that others make while it is open. A commit is seen
/// by the session that made it, and by any that was opened later.
struct RequiredCommits {
  PoolSequence all_until = 0;  ///< Those of every session, until then.
  PoolSequence writer = 0;     ///< And this session's,
  PoolSequence writer_until = 0;

  [[nodiscard]] bool is_met_by(PoolSequence session) const {
    return session > all_until && (session == writer || session > writer_until);
  }

  void add(RequiredCommits other) {
    if (other.writer_until > writer_until) std::swap(*this, other);
    all_until = std::max({all_until, other.all_until, other.writer == writer ? 0 : other.writer_until});
  }
};

}  // namespace sluice
