#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

/// The error stream: log lines that scroll, above status lines that are redrawn in place. Thread-safe.
class Screen {
 public:
  /// `columns` gives the terminal's width. It is empty if the stream is not a terminal, which then gets no status.
  Screen(std::ostream& stream, std::function<std::size_t()> columns) : stream_{stream}, columns_{std::move(columns)} {}

  [[nodiscard]] bool is_live() const { return columns_ != nullptr; }
  void print(std::string_view text);
  void show_status(std::vector<std::string> lines);

 private:
  void redraw(std::string_view new_text, std::size_t lines_to_erase);

  std::ostream& stream_;
  std::function<std::size_t()> columns_;
  std::mutex mutex_;
  std::vector<std::string> status_;
};

}  // namespace sluice
