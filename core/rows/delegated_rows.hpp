#pragma once

#include "core/rows/delegate.hpp"
#include "core/rows/row_source.hpp"
#include "core/state/claimed_table.hpp"

namespace sluice {

/// In the error of a publish whose stages have fewer rows than were staged.
constexpr std::string_view lost_rows_alarm = "a_stage_has_lost_rows";

/// The rows of a model that has a delegate. They always go through stages, and the delegate shapes the table.
class DelegatedRows final : public JobSource {
 public:
  DelegatedRows(Delegate& delegate, Warehouse& warehouse) : delegate_{delegate}, warehouse_{warehouse} {}

  /// As in Delegate. Returns whether the jobs must see its commits.
  bool prepare(const ModelPlan& plan, const Relation& destination, ClaimedTable& table);
  void stage(const JobRead& read, Stages& stages) override;
  /// What takes the place of a publish's DELETE and INSERT. A job that the delegate must commit by itself is committed
  /// here, which leaves only its ledger entry. A group with such a job is refused, so the dispatcher divides it.
  std::vector<std::string> publish_statements(const std::vector<Stages>& jobs, const CallOptions& call_options);

  Warehouse& reader() override { return warehouse_; }
  [[nodiscard]] std::int64_t row_bytes() const override { return 1; }
  void write_to(const std::vector<Column>& /*columns*/) override {}

  std::vector<Column> describe(const CallOptions& /*call_options*/) override { refuse(); }
  std::int64_t build(Session& /*target*/, TableSpec /*spec*/) override { refuse(); }
  KeyedRows partitioned_rows(const Window& /*range*/, const CallOptions& /*call_options*/) override { refuse(); }
  void shape(Session& /*target*/, TableSpec& /*spec*/) const override { refuse(); }
  std::string query(Session& /*reader*/, const Job& /*job*/, HashBucket /*bucket*/) const override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw Error{ErrorKind::unsupported, "a delegate gives only whole batches"}; }

  const ModelPlan* plan_ = nullptr;
  ClaimedTable* table_ = nullptr;
  Delegate& delegate_;
  Warehouse& warehouse_;
  bool has_first_job_ = false;
};

/// Has the model's delegate replace the table with a rebuild that jobs have filled.
void swap_by_delegate(ClaimedTable& table, const Relation& build, bool restates);

}  // namespace sluice
