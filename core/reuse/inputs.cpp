#include "core/reuse/inputs.hpp"

#include <algorithm>
#include <ranges>

#include <sluice/sdk/text.hpp>

#include "core/reuse/payoff.hpp"

namespace sluice {
namespace {

class InputComparison {
 public:
  InputComparison(const Place& place, TableSplit& split, const BuildRecord& before, BuildRecord& next,
                  Occasion occasion)
      : place_{place}, split_{split}, before_{before}, next_{next}, occasion_{occasion} {}

  InputVerdict compare(const Reads& reads) && {
    next_.in_order = reads.depends_on_order;
    next_.payoff.runs_without_sums = std::max(0, before_.payoff.runs_without_sums - 1);
    // The choice of a split goes by the inputs' sizes.
    for (const auto& look : reads.looks | std::views::values) {
      if (!place_.watcher.is_expected_written(*look)) look->version(place_.with_session);
    }
    for (const auto& [spelling, look] : reads.looks) compare(input_key(spelling), *look);
    if (reads.looks.size() != before_.inputs.size()) note("it reads other tables than it did");
    if (by_window_.empty()) return std::move(verdict_);
    if (verdict_.reason.empty()) return {.reason = by_window_, .is_by_window = true};
    verdict_.is_provisional = false;
    return std::move(verdict_);
  }

 private:
  void compare(const std::string& key, Look& look) {
    const TableSeen was = before_.inputs.contains(key) ? before_.inputs.at(key) : TableSeen{};
    if (place_.watcher.is_expected_written(look)) {
      const bool is_cut = split_.cuts(look);
      if (is_cut && split_.take_change(look, was.version, std::string{expected_version}))
        return note_windows(formatted("{} is reloaded first", look.name()));
      const bool may_be_same = !was.content.empty() || (is_cut && is_cheap_to_sum(was.rows));
      return note(formatted("{} is written first{}", look.name(), may_be_same ? ", and may get other rows" : ""),
                  may_be_same);
    }
    look.add_reader();
    TableSeen& now = next_.inputs[key] = look.version(place_.with_session);
    if (now.version == was.version) now.rows = was.rows;
    const bool has_rows = look.watch().kind != TableKind::missing && look.watch().query.empty();
    has_rows ? compare_table(look, was, now) : compare_view(look, was, now);
  }

  // A plan makes no view, so there the SQL that the run would make it with shows an edit.
  void compare_view(const Look& look, const TableSeen& was, TableSeen& now) {
    const bool is_same = now.version == was.version;
    now.content = place_.watcher.made_with(look);
    if (now.content.empty() && is_same) now.content = was.content;
    const bool is_edited = occasion_.is_plan && !was.content.empty() && now.content != was.content;
    if (!is_same || is_edited) note(formatted("the view {} has changed", look.name()));
  }

  void compare_table(Look& look, const TableSeen& was, TableSeen& now) {
    const bool is_same = now.version == was.version;
    if (is_same && before_.in_order == next_.in_order) look.remember_content(next_.in_order, was.content);
    const bool is_small = is_cheap_to_sum(now.rows < 0 ? was.rows : now.rows);
    const bool is_cut = (!is_same || !occasion_.may_be_reused) && split_.cuts(look);
    // Sums by window tell all that one of the whole would, except the order of the rows.
    const bool needs_no_sum = is_cut && !next_.in_order;
    std::optional<Windows> windows;
    if (is_cut && occasion_.may_be_reused) windows = split_.take_change(look, was.version, now.version);
    const bool has_few_windows = windows && windows->why_too_many().empty();
    const bool is_worth_a_sum = is_small ? !needs_no_sum && (!is_same || !occasion_.may_be_reused)
                                         : !is_same && !has_few_windows && may_be_refilled(look, was, now);
    const bool sums = is_worth_a_sum && (!occasion_.is_plan || !was.content.empty());
    now.content = sums ? look.content(next_.in_order, place_.with_session) : look.known_content(next_.in_order);
    if (is_same || (!now.content.empty() && now.content == was.content)) return;
    if (windows && windows->changed.empty() && needs_no_sum) return;
    if (sums && !is_small && !was.content.empty()) next_.payoff.runs_without_sums = runs_dropped;
    std::string reason = formatted("{} has changed", look.name());
    if (windows && !windows->changed.empty()) return note_windows(std::move(reason));
    if (verdict_.reason.empty())
      verdict_.whole_because = is_cut ? "the windows in which it has changed cannot be told" : "every window reads it";
    note(std::move(reason));
  }

  void note_windows(std::string reason) {
    if (by_window_.empty()) by_window_ = std::move(reason);
  }

  /// Whether a large table may have been given the rows that it had, and that would decide the matter.
  bool may_be_refilled(Look& look, const TableSeen& was, const TableSeen& now) const {
    return occasion_.may_be_reused && verdict_.reason.empty() && now.rows >= 0 && now.rows == was.rows &&
           !look.follows_a_change() && before_.payoff.runs_without_sums == 0;
  }

  void note(std::string reason, bool is_provisional = false) {
    if (!verdict_.reason.empty() && (!verdict_.is_provisional || is_provisional)) return;
    verdict_.reason = std::move(reason);
    verdict_.is_provisional = is_provisional;
  }

  const Place& place_;
  TableSplit& split_;
  const BuildRecord& before_;
  BuildRecord& next_;
  Occasion occasion_;
  InputVerdict verdict_;   ///< Of the differences that concern the whole table.
  std::string by_window_;  ///< The first of the others.
};

}  // namespace

std::string input_key(const Relation& spelling) { return InputsRead::key_of(to_string(spelling)); }

InputVerdict compare_inputs(const Reads& reads, const Place& place, TableSplit& split, const BuildRecord& before,
                            BuildRecord& next, Occasion occasion) {
  return InputComparison{place, split, before, next, occasion}.compare(reads);
}

}  // namespace sluice
