// dbt builds its own tables and runs its own tests. These turns come before and after.

#include "core/relay/command.hpp"
#include "core/relay/links.hpp"
#include "core/report/plan_report.hpp"
#include "core/write/window_reload.hpp"

namespace sluice::relay {
namespace {

/// Asks through the connection of the model, which is the one that builds it.
class OwnSession {
 public:
  OwnSession(Command& command, const Turn& turn) : command_{command}, turn_{turn} {}

  [[nodiscard]] PoolSequence opened_at() const { return turn_.request.at("session"); }

  Place place() {
    return {command_.watcher, [this](const std::function<void(Session&)>& work) {
              if (!session_) {
                ConnectionConfig config = command_.warehouse.config();
                config.open_link = link_of(turn_);
                session_ = connector(command_.project, config, Warehouse::Access::read_write)();
              }
              work(*session_);
              return command_.warehouse.capabilities().stale_reads ? RequiredCommits{0, opened_at(), monotonic_now()}
                                                                   : RequiredCommits{};
            }};
  }

 private:
  Command& command_;
  const Turn& turn_;
  std::unique_ptr<Session> session_;
};

}  // namespace

Json check(Command& command, const Turn& turn) {
  const Json& given = turn.request;
  const std::string sql = given.at("sql");
  Subject subject{.ledger = command.records,
                  .key = build_key(given.at("subject").get<std::string>()),
                  .definition = sql + "\n" + given.at("settings").get<std::string>(),
                  .uses = sql::find_uses(sql, command.watcher.rules()),
                  .attachments = given.at("attachments"),
                  .forced_by = given.at("forced_by"),
                  .has_readers = given.at("has_readers")};
  if (const std::string table = given.at("table"); !table.empty()) {
    subject.table = command.relation_named(table);
    subject.split = {sql, given.at("whole_because"), given.at("has_declared_types")};
  }
  subject.uses.depends_on_order |= given.at("is_read_in_order").get<bool>();
  OwnSession session{command, turn};
  const auto [verdict, is_watched, must_see] =
      command.reuse.check(std::move(subject), command.catalog, session.place(), session.place());
  const Reload reload = verdict.reload.value_or(Reload{});
  return {{"is_reused", verdict.is_reused},
          {"split", verdict.split},
          {"whole_because", verdict.whole_because},
          {"edit", verdict.edit},
          {"windows", reload.windows},
          {"conditions", reload.conditions},
          {"columns", reload.columns},
          {"lines", reuse_lines(verdict)},
          {"reason", verdict.reason},
          {"is_provisional", verdict.is_provisional},
          {"saves", verdict.saves.count()},
          {"is_watched", is_watched},
          {"needs_new_session", is_watched && !must_see.is_met_by(session.opened_at())}};
}

Json reload(Command& command, const Turn& turn) {
  const Json& given = turn.request;
  const Relation table = command.relation_named(given.at("table"));
  OwnSession session{command, turn};
  const auto start = std::chrono::steady_clock::now();
  Published published;
  session.place().with_session([&](Session& own) {
    published = own.publish(reload_of(own, table, given.at("sql"), {"", given.at("conditions"), given.at("columns")}));
  });
  const Built built{
      .took = std::chrono::steady_clock::now() - start, .attachments = given.at("attachments"), .reload = published};
  command.reuse.note_built(build_key(given.at("subject").get<std::string>()), built, command.catalog, session.place());
  return {{"rows", published.rows}, {"took", built.took.count()}};
}

Json note_built(Command& command, const Turn& turn) {
  const Json& given = turn.request;
  OwnSession session{command, turn};
  command.reuse.note_built(
      build_key(given.at("subject").get<std::string>()),
      {Seconds{given.at("took").get<double>()}, given.at("rows"), given.at("creator"), given.at("attachments")},
      command.catalog, session.place());
  return Json::object();
}

}  // namespace sluice::relay
