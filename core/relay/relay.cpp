#include "core/relay/relay.hpp"

#include <future>
#include <list>

#include <boost/scope/scope_exit.hpp>

#include <sluice/sdk/text.hpp>

#include "core/relay/command.hpp"

namespace sluice::relay {
namespace {

class Server {
 public:
  Server(Channel& channel, const std::stop_source& stop) : channel_{channel}, stop_{stop} {}

  /// A notice takes effect before any later request begins.
  void take(Json request) {
    if (!request.contains("turn")) return notice(request);
    turns_.remove_if([](const auto& each) { return each.wait_for(Seconds{}) == std::future_status::ready; });
    const bool is_start = request.at("do") == "start";
    turns_.push_back(std::async(std::launch::async, [this, turn = Turn{channel_, std::move(request)}] { run(turn); }));
    if (is_start) turns_.back().wait();
  }

 private:
  void notice(const Json& request) {
    if (!command_) return;
    const std::string what = request.at("do");
    if (what == "free_session") command_->warehouse.close_idle_session();
    if (what == "forget_all") {
      command_->watcher.forget_all();
      command_->catalog.forget_columns();
    }
    if (what == "written")
      command_->watcher.note_written(command_->relation_named(request.at("table")), request.at("query"));
    if (what == "expected")
      command_->watcher.expect_written(command_->relation_named(request.at("table")), request.at("query"));
  }

  Json answer(const Turn& turn) {
    const std::string what = turn.request.at("do");
    if (what == "start") {
      return {{"order_readers",
               command_.emplace(channel_, turn.request, stop_).order_readers(turn.request.at("subjects"))}};
    }
    Command& command = command_.value();
    if (what == "load") return load(command, turn);
    if (what == "check") return check(command, turn);
    if (what == "reload") return reload(command, turn);
    if (what == "built") return note_built(command, turn);
    if (what == "results") return write_results(command, turn);
    if (what == "show") return show(command, turn);
    command.finish(turn.request.at("accepts_grants"));
    return Json::object();
  }

  void run(const Turn& turn) {
    Json result;
    try {
      result = answer(turn);
    } catch (const std::exception&) {
      const Failure failure = Failure::current();
      result = {{"error", failure.message}, {"is_held", failure.kind == ErrorKind::fenced}};
    }
    turn.tell("end", std::move(result));
  }

  Channel& channel_;
  const std::stop_source& stop_;
  std::optional<Command> command_;
  std::list<std::future<void>> turns_;
};

}  // namespace

void serve(std::istream& in, std::ostream& out, const std::stop_source& stop) {
  Channel channel{in, out, stop};
  log::configure(
      {.format = log::Format::json, .write = [&](std::string_view line) { channel.tell("log", Json::parse(line)); }});
  const boost::scope::scope_exit stop_logging{[] { log::configure({}); }};
  Server server{channel, stop};
  while (std::optional<Json> request = channel.next_request()) server.take(std::move(*request));
}

}  // namespace sluice::relay
