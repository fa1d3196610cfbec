#include "core/relay/channel.hpp"

#include <future>
#include <istream>
#include <ostream>

#include <nlohmann/json.hpp>

#include <sluice/sdk/error.hpp>

namespace sluice::relay {
namespace {

Json plugin_is_gone() { return {{"failure", "dbt has ended"}}; }

}  // namespace

Channel::Channel(std::istream& in, std::ostream& out, std::stop_source stop)
    : out_{out}, stop_{std::move(stop)}, reader_{[this, &in] { read(in); }} {}

void Channel::read(std::istream& in) {
  in.tie(nullptr);
  for (std::string line; std::getline(in, line);) {
    Json message = Json::parse(line, nullptr, false);
    if (!message.is_object()) break;
    const std::scoped_lock lock{mutex_};
    if (message.contains("do")) {
      requests_.push_back(std::move(message));
      requested_.notify_one();
    } else if (!message.contains("id")) {
      stop_.request_stop();
    } else if (auto question = waiting_.extract(message.at("id").get<std::int64_t>())) {
      question.mapped()(std::move(message));
    }
  }
  stop_.request_stop();
  const std::scoped_lock lock{mutex_};
  closed_ = true;
  requested_.notify_one();
  for (const auto& [id, answered] : std::exchange(waiting_, {})) answered(plugin_is_gone());
}

void Channel::tell(std::string_view name, Json arguments) {
  arguments["call"] = name;
  const std::string line = arguments.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::scoped_lock lock{out_mutex_};
  out_ << line << '\n' << std::flush;
}

std::optional<Json> Channel::next_request() {
  std::unique_lock lock{mutex_};
  requested_.wait(lock, [&] { return closed_ || !requests_.empty(); });
  if (closed_) return std::nullopt;
  std::optional<Json> request{std::in_place, std::move(requests_.front())};
  requests_.pop_front();
  return request;
}

std::int64_t Channel::ask(std::string_view name, Json arguments, std::function<void(Json)> answered) {
  std::unique_lock lock{mutex_};
  const std::int64_t id = ++last_id_;
  if (closed_) {
    answered(plugin_is_gone());
    return id;
  }
  waiting_.emplace(id, std::move(answered));
  lock.unlock();
  arguments["id"] = id;
  tell(name, std::move(arguments));
  return id;
}

void Channel::forget(std::int64_t question) {
  const std::scoped_lock lock{mutex_};
  waiting_.erase(question);
}

Json Channel::call(std::string_view name, Json arguments) {
  const auto promise = std::make_shared<std::promise<Json>>();
  std::future<Json> future = promise->get_future();
  ask(name, std::move(arguments), [promise](Json answer) { promise->set_value(std::move(answer)); });
  Json answer = future.get();
  if (answer.contains("failure")) throw Error{ErrorKind::fatal, answer.at("failure")};
  return answer;
}

}  // namespace sluice::relay
