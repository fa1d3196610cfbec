#include "core/base/log.hpp"

#include <mutex>
#include <optional>

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

#include <sluice/sdk/text.hpp>

#include "core/base/display.hpp"
#include "core/base/json.hpp"

namespace sluice::log {
namespace {

class LineSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit LineSink(const Settings& settings) : write_{settings.write}, colour_{settings.colour} {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t buffer;
    formatter_->format(message, buffer);
    std::string line{buffer.data(), buffer.size()};
    if (colour_ && message.level >= spdlog::level::warn) {
      line.insert(message.color_range_end, "\x1b[0m");
      line.insert(message.color_range_start, message.level == spdlog::level::warn ? "\x1b[33m" : "\x1b[31m");
    }
    write_(line);
  }
  void flush_() override {}

  std::function<void(std::string_view)> write_;
  bool colour_;
};

struct Logger {
  spdlog::logger lines;
  Format format;
};

// Held while a line is written, so that once `configure` returns, nothing uses the old destination.
std::mutex current_mutex;
std::optional<Logger> current;
std::function<bool(const std::string&)> reminder_filter;

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::debug: return spdlog::level::debug;
    case Level::info: return spdlog::level::info;
    case Level::warn: return spdlog::level::warn;
    case Level::error: break;
  }
  return spdlog::level::err;
}

std::string json_fields(const Subject& subject, std::string_view message) {
  JsonWriter json{JsonWriter::Layout::one_line};
  json.object([&] {
    if (!subject.model.empty()) json.field("model", subject.model);
    if (!subject.batch.empty()) json.field("batch", subject.batch);
    json.field("message", message);
  });
  return json.text().substr(1);  // The pattern has opened the object.
}

std::string text_line(const Subject& subject, std::string_view message) {
  if (subject.model.empty()) return for_display(message);
  return for_display(formatted("{}{}{}: {}", subject.model, subject.batch.empty() ? "" : " ", subject.batch, message));
}

}  // namespace

void configure(Settings settings) {
  const std::scoped_lock lock{current_mutex};
  current.reset();
  if (!settings.write) return;
  const bool json = settings.format == Format::json;
  settings.colour = settings.colour && !json;
  current.emplace(spdlog::logger{"", std::make_shared<LineSink>(settings)}, settings.format);
  current->lines.set_level(to_spdlog(settings.level));
  current->lines.set_pattern(json ? R"({"time": "%Y-%m-%dT%H:%M:%S.%eZ", "level": "%l", %v)" : "%H:%M:%S %^%-7l%$ %v",
                             json ? spdlog::pattern_time_type::utc : spdlog::pattern_time_type::local);
}

void filter_reminders(std::function<bool(const std::string&)> is_news) {
  const std::scoped_lock lock{current_mutex};
  reminder_filter = std::move(is_news);
}

void remind(const Subject& subject, std::string_view message) {
  std::unique_lock lock{current_mutex};
  const bool is_news = !reminder_filter || reminder_filter(formatted("{}: {}", subject.model, message));
  lock.unlock();
  write(is_news ? Level::warn : Level::debug, subject, message);
}

void write(Level level, const Subject& subject, std::string_view message) {
  const std::scoped_lock lock{current_mutex};
  if (!current || !current->lines.should_log(to_spdlog(level))) return;
  const std::string line =
      current->format == Format::json ? json_fields(subject, message) : text_line(subject, message);
  current->lines.log(to_spdlog(level), spdlog::string_view_t{line});
}

}  // namespace sluice::log
