#pragma once

// Sluice's end of its conversation with the dbt plugin: a JSON object on each line. docs/architecture.md lists the
// calls.

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <iosfwd>
#include <map>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <thread>

#include <nlohmann/json.hpp>

namespace sluice::relay {

using Json = nlohmann::json;

/// Thread-safe. The plugin may ask for a stop, and its going away is one too.
class Channel {
 public:
  /// Destruction waits for the end of `in`.
  Channel(std::istream& in, std::ostream& out, std::stop_source stop);

  /// Waits for the plugin to ask for something. Nothing once it has gone.
  std::optional<Json> next_request();

  /// Waits for the answer. Throws Error if that is a failure.
  Json call(std::string_view name, Json arguments);
  /// `answered` is called on the channel's thread, and must not use the channel.
  std::int64_t ask(std::string_view name, Json arguments, std::function<void(Json)> answered);
  /// Takes what `ask` returned. Its `answered` does not run after this.
  void forget(std::int64_t question);
  void tell(std::string_view name, Json arguments);

 private:
  void read(std::istream& in);

  std::ostream& out_;
  std::stop_source stop_;
  std::mutex out_mutex_;
  std::mutex mutex_;
  std::map<std::int64_t, std::function<void(Json)>> waiting_;
  std::condition_variable requested_;
  std::deque<Json> requests_;
  std::int64_t last_id_ = 0;
  bool closed_ = false;
  std::jthread reader_;
};

/// One request of the plugin's. The thread that made it answers the calls, until it is told the result.
struct Turn {
  Channel& channel;
  Json request;

  [[nodiscard]] Json addressed(Json arguments) const {
    arguments["turn"] = request.at("turn");
    return arguments;
  }
  // NOLINTNEXTLINE(modernize-use-nodiscard): some calls have no answer but success.
  Json call(std::string_view name, Json arguments = Json::object()) const {
    return channel.call(name, addressed(std::move(arguments)));
  }
  void tell(std::string_view name, Json arguments) const { channel.tell(name, addressed(std::move(arguments))); }
};

}  // namespace sluice::relay
