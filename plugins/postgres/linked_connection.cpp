#include <sluice/sdk/text.hpp>

#include "plugins/postgres/client.hpp"
#include "plugins/postgres/connection.hpp"
#include "plugins/postgres/settings.hpp"
#include "plugins/postgres/syntax.hpp"

namespace sluice::postgres {
namespace {

// Its settings last for one transaction, and none of them changes a value: those are for the link's owner to choose.
class LinkedPostgres final : public LinkedConnection {
 public:
  using LinkedConnection::LinkedConnection;

  void label(const Label& label) override {
    // `recover` finds a dead run's transactions by this name.
    if (!label.invocation_id.empty()) name_ = application_name(label.invocation_id);
  }

 private:
  [[nodiscard]] ErrorKind classify(const Reply& failure) const override {
    return postgres::classify(failure.sqlstate, failure.error);
  }

  [[nodiscard]] std::string decorate(const std::string& sql) const override {
    const std::string settings = formatted(
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {}; SET LOCAL application_name = {}",
        default_lock_timeout_ms, quoted_text(name_));
    if (sql == "BEGIN") return "BEGIN; " + settings;
    return transaction_is_open() ? sql : formatted("{};\n{}", settings, sql);
  }

  std::string name_ = "sluice";
};

}  // namespace

std::unique_ptr<Connection> connect_over(std::unique_ptr<Link> link) {
  return std::make_unique<LinkedPostgres>(std::move(link));
}

}  // namespace sluice::postgres
