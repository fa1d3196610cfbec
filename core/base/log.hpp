#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sluice::log {

enum class Level { debug, info, warn, error };
enum class Format { text, json };

/// What a message is about. Text logs put it in front, and JSON logs in fields.
struct Subject {
  std::string model;
  std::string batch;
};

struct Settings {
  Level level = Level::info;
  Format format = Format::text;
  bool colour = false;
  /// Receives each finished line, one at a time. With none, nothing is logged.
  std::function<void(std::string_view)> write;
};

void configure(Settings settings);
/// Thread-safe. Masks secrets.
void write(Level level, const Subject& subject, std::string_view message);

inline void debug(const Subject& subject, std::string_view message) { write(Level::debug, subject, message); }
inline void info(const Subject& subject, std::string_view message) { write(Level::info, subject, message); }
inline void warn(const Subject& subject, std::string_view message) { write(Level::warn, subject, message); }
/// For a warning that each run would give again. It goes to the debug log if the filter says that it is no news.
void remind(const Subject& subject, std::string_view message);
/// The filter is called for one message at a time.
void filter_reminders(std::function<bool(const std::string&)> is_news);
inline void error(const Subject& subject, std::string_view message) { write(Level::error, subject, message); }

}  // namespace sluice::log
