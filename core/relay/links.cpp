#include "core/relay/links.hpp"

#include <atomic>

#include "core/warehouse/warehouse.hpp"

namespace sluice::relay {
namespace {

Reply reply_to(const std::function<Json()>& send) {
  try {
    const Json answer = send();
    Reply reply{.changed = answer.value("changed", std::int64_t{-1}),
                .error = answer.value("error", ""),
                .sqlstate = answer.value("sqlstate", ""),
                .native_code = answer.value("native_code", 0),
                .lost = answer.value("lost", false),
                .columns = answer.value("columns", std::vector<std::string>{})};
    for (const Json& cells : answer.value("rows", Json::array())) {
      Row& row = reply.rows.emplace_back();
      for (const Json& cell : cells) row.push_back(cell.is_null() ? Cell{} : Cell{cell.get<std::string>()});
    }
    return reply;
  } catch (const std::exception& error) {
    return {.error = error.what(), .lost = true};
  }
}

class DbtLink final : public Link {
 public:
  DbtLink(Channel& channel, int number) : channel_{channel}, number_{number} {
    channel_.call("open", {{"link", number_}});
  }
  DbtLink(const DbtLink&) = delete;
  DbtLink& operator=(const DbtLink&) = delete;
  ~DbtLink() override { tell("close"); }

  // The model decides the statement's comment, and on Snowflake its warehouse and tag.
  Reply send(const std::string& sql) override {
    const std::string node = current_label() != nullptr ? current_label()->node_id : "";
    return reply_to([&] { return channel_.call("send", {{"link", number_}, {"sql", sql}, {"node", node}}); });
  }

  void cancel() noexcept override { tell("cancel"); }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): it throws only when memory runs out.
  void tell(std::string_view name) noexcept { channel_.tell(name, {{"link", number_}}); }

  Channel& channel_;
  int number_;
};

class TurnLink final : public Link {
 public:
  explicit TurnLink(const Turn& turn) : turn_{turn} {}

  Reply send(const std::string& sql) override {
    return reply_to([&] { return turn_.call("send", {{"sql", sql}}); });
  }
  // dbt cancels the statements of its own connections.
  void cancel() noexcept override {}

 private:
  const Turn& turn_;
};

}  // namespace

OpenLink links_over(Channel& channel) {
  return [&channel, opened = std::make_shared<std::atomic<int>>()] {
    return std::make_unique<DbtLink>(channel, ++*opened);
  };
}

OpenLink link_of(const Turn& turn) {
  return [&turn] { return std::make_unique<TurnLink>(turn); };
}

}  // namespace sluice::relay
