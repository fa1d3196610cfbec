// debug: tries, in order, each thing that a run depends on.

#include <algorithm>
#include <map>
#include <ostream>

#include <sluice/sdk/text.hpp>

#include "core/base/json.hpp"
#include "core/base/secrets.hpp"
#include "core/base/wording.hpp"
#include "core/cli/commands.hpp"
#include "core/cli/connection_trial.hpp"
#include "core/cli/workspace.hpp"
#include "core/project/connection.hpp"
#include "core/project/target.hpp"
#include "core/run/results.hpp"
#include "core/warehouse/warehouse.hpp"

namespace sluice {
namespace {

struct Finding {
  std::string check;
  std::string detail;
  std::optional<Failure> failure;
  std::string advice;
};

std::string as_text(const Finding& finding) {
  std::string text = formatted("{:<8}{}", finding.failure ? "FAILED" : "ok", finding.check);
  if (finding.failure) {
    text += replace_all(formatted("\n{}\n{}", finding.failure->describe(), finding.advice), "\n", "\n        ");
  } else if (!finding.detail.empty()) {
    text += ": " + finding.detail;
  }
  return scrub(text) + '\n';
}

void write_finding(JsonWriter& json, const Finding& finding) {
  json.field("name", finding.check);
  json.field("status", finding.failure ? "failed" : "passed");
  json.field("detail", finding.failure ? finding.failure->message : finding.detail);
  if (finding.failure) json.field("advice", finding.advice);
}

class DebugRun {
 public:
  explicit DebugRun(const Invocation& invocation) : invocation_{invocation} {}

  Exit run() {
    if (read_project()) {
      if (Warehouse* target = log_in(invocation_.arguments.text("target"))) {
        const ConnectionConfig config = target->config();
        const Capabilities capabilities = target->capabilities();
        try_rights(config, capabilities);
        for (const Source& source : project_.sources) try_source(source, config.name);
      }
    }
    const auto failed = std::ranges::count_if(findings_, [](const Finding& each) { return each.failure.has_value(); });
    if (invocation_.wants_json()) {
      invocation_.out << json_document([&](JsonWriter& json) {
        json.field("ok", failed == 0);
        json.objects("checks", findings_, write_finding);
      });
    } else {
      invocation_.out << (failed == 0 ? "\nAll checks passed.\n"
                                      : formatted("\n{} failed.\n", counted(failed, "check")));
    }
    if (failed == 0) return Exit::done;
    return misconfigured_ && !wrote_ ? Exit::usage : Exit::failed;
  }

 private:
  bool record(Finding finding) {
    if (finding.failure && finding.failure->kind == ErrorKind::config) misconfigured_ = true;
    if (!invocation_.wants_json()) invocation_.out << as_text(finding) << std::flush;
    return !findings_.emplace_back(std::move(finding)).failure;
  }

  bool attempt(std::string check, std::string advice, const std::function<std::string()>& work) {
    Finding finding{.check = std::move(check), .advice = std::move(advice)};
    try {
      finding.detail = work();
    } catch (const std::exception&) {
      if (invocation_.stop.stop_requested()) throw;
      finding.failure = Failure::current();
    }
    return record(std::move(finding));
  }

  bool read_project() {
    return attempt("project", "Correct that, or name another project with --project-dir.", [&] {
      project_ = open_project(invocation_.arguments);
      return formatted("{} in {}, with {} and {}", project_.name, project_.directory.string(),
                       counted(std::ssize(project_.models), "model"), counted(std::ssize(project_.sources), "source"));
    });
  }

  /// Null if a step fails. Each connection is tried once.
  Warehouse* log_in(const std::string& requested) {
    const std::string name = requested.empty() ? project_.default_target : requested;
    const bool is_target = warehouses_.empty();
    const auto [known, first_time] = warehouses_.try_emplace(name);
    std::unique_ptr<Warehouse>& warehouse = known->second;
    if (!first_time) return warehouse.get();

    const auto access = is_target ? Warehouse::Access::read_write : Warehouse::Access::read_only;
    ConnectionConfig config;
    const auto resolve = [&] {
      config = is_target ? choose_target(project_, requested) : resolve_source_connection(project_, requested);
      return formatted("adapter {}{}", config.adapter, is_target ? ", schema " + config.schema : "");
    };
    const auto load_adapter = [&] {
      connector(project_, config, access);
      return Plugin::load(config.adapter, plugin_search_path(project_.plugin_dirs)).file().string();
    };
    const auto connect = [&] {
      config.retries = 0;  // Repeating a refused login can lock the account.
      warehouse = std::make_unique<Warehouse>(project_, config, access, invocation_.stop.get_token());
      return std::string{};
    };
    if (attempt(formatted("{}: settings", name.empty() ? "target" : name),
                "Correct the connection in sluice.toml, and set the environment variables that it names.", resolve) &&
        attempt(formatted("{}: adapter", name),
                "`sluice adapters --format json` lists the installed adapters, and the keys that each takes.",
                load_adapter)) {
      attempt(formatted("{}: driver and login", name),
              formatted("Check the driver, address and credentials in [connections.{}], and that this machine can "
                        "reach the warehouse.",
                        name),
              connect);
    }
    return warehouse.get();
  }

  void try_rights(const ConnectionConfig& config, const Capabilities& capabilities) {
    // Closed meanwhile, in case the connection allows only one session.
    std::unique_ptr<Warehouse>& warehouse = warehouses_.begin()->second;
    warehouse.reset();
    wrote_ = true;
    for (const auto& [action, refusal] :
         conformance::try_rights(subject_for(project_, config, capabilities, invocation_.stop.get_token()),
                                 trial_settings(invocation_.stop.get_token()))) {
      if (invocation_.stop.stop_requested()) throw Error{ErrorKind::cancelled, "cancelled"};
      record(
          {.check = formatted("{}: may {}", config.name, action),
           .failure = refusal.transform([](const Error& error) { return Failure::from(error); }),
           .advice = formatted("Have this user granted that right on schema {}, or set `schema` to one that it owns.",
                               config.schema)});
    }
    warehouse =
        std::make_unique<Warehouse>(project_, config, Warehouse::Access::read_only, invocation_.stop.get_token());
  }

  void try_source(const Source& source, const std::string& target) {
    Warehouse* warehouse = log_in(source.connection.empty() ? target : source.connection);
    if (warehouse == nullptr) return;
    const Relation relation = warehouse->relation_of(source);
    const std::string cure = source.files ? "Mend the file" : "Have this user granted SELECT on " + to_string(relation);
    const std::string advice =
        formatted("{}, or correct the source at {}:{}.", cure, source.where.file, source.where.line);
    attempt(formatted("source {} can be read", source.name), advice, [&] {
      return warehouse->call({}, [&](Session& session) {
        // No row of a table is read, so it costs nothing on a large one.
        const std::string query =
            formatted("SELECT * FROM ({}) sluice_all WHERE 1 = 0", session.select_sql({relation}));
        session.fetch(query);
        conformance::try_text(session, relation);
        const std::vector<Column> columns = session.describe_query(query);
        if (source.event_time && find_column(columns, source.event_time->column) == nullptr) {
          throw Error{ErrorKind::fatal,
                      formatted("its event_time, {}, is not among its columns{}", source.event_time->column,
                                did_you_mean(source.event_time->column, column_names(columns)))};
        }
        return counted(std::ssize(columns), "column");
      });
    });
  }

  const Invocation& invocation_;
  Project project_;
  std::map<std::string, std::unique_ptr<Warehouse>> warehouses_;
  std::vector<Finding> findings_;
  bool misconfigured_ = false;
  bool wrote_ = false;
};

}  // namespace

Command debug_command() {
  return {"debug", "Check the project, the adapter, the login and the rights that a run needs",
          "Creates and drops a scratch table in the connection's schema, and reads no rows of any source.",
          flags::project_and({flags::format()}),
          [](const Invocation& invocation) { return DebugRun{invocation}.run(); }};
}

}  // namespace sluice
