#include "plugins/odbc/file_connection.hpp"

#include <algorithm>

#include <sluice/sdk/text.hpp>

#include "plugins/odbc/sql_pattern.hpp"

namespace sluice::generic {

odbc::Profile with_login(odbc::Profile profile, const Options& options) {
  if (profile.attributes.empty())
    profile.attributes = {
        {"SERVER", "{host}"}, {"PORT", "{port}"}, {"DATABASE", "{database}"}, {"UID", "{user}"}, {"PWD", "{password}"}};
  const std::vector<Option> keys{{"host", options.text("host")},
                                 {"port", odbc::port_of(options)},
                                 {"user", options.text("user")},
                                 {"password", options.text("password")},
                                 {"database", options.text("database")}};
  for (Option& each : profile.attributes) each.value = fill(each.value, keys);
  for (Option& each : profile.pinned) each.value = fill(each.value, keys);
  profile.trusts_blocks = false;
  std::ranges::move(options.list("setup"), std::back_inserter(profile.setup));
  return profile;
}

odbc::Profile profile_of(const std::shared_ptr<const FileDialect>& dialect, const Options& options) {
  odbc::Profile profile = with_login(dialect->file().profile, options);
  profile.wide_calls = options.flag("wide_calls", profile.wide_calls);
  profile.classify = [dialect](const odbc::Diagnostic& diagnostic) { return dialect->classify(diagnostic); };
  profile.column = [dialect](const odbc::Described& described) { return dialect->column_of(described); };
  return profile;
}

// A file's `transient` codes may include a link that broke without the driver saying so.
void FileConnection::commit() {
  try {
    odbc::Connection::commit();
  } catch (Error& error) {
    if (error.kind == ErrorKind::transient) error.kind = ErrorKind::outcome_unknown;
    throw;
  }
}

std::string FileConnection::decorate(const std::string& sql) const {
  return formatted("{}\n{}", without_terminator(sql), label_comment(current_label()));
}

void FileConnection::prepare_session() {
  const std::string run = current_label().invocation_id;
  if (run.empty() || run == marked_run_) return;
  if (const std::string mark = dialect_->mark_session(run); !mark.empty()) execute(mark, Step::define);
  marked_run_ = run;
}

}  // namespace sluice::generic
