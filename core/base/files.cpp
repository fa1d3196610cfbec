#include "core/base/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <tuple>
#include <utility>

#include <iconv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::error_code write_durably(const std::filesystem::path& path, std::string_view content) {
  const std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })> file{
      std::fopen(path.c_str(), "wb")};
  const bool written = file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
                       std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0;
  return written ? std::error_code{} : std::error_code{errno, std::generic_category()};
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path, const std::string& shown_as, std::size_t max_bytes) {
  return decode_text(read_file(path, shown_as, max_bytes), shown_as);
}

std::string read_file(const std::filesystem::path& path, const std::string& shown_as, std::size_t max_bytes) {
  std::error_code problem;
  std::ignore = std::filesystem::file_size(path, problem);
  if (problem) throw ConfigError{{shown_as}, "cannot be read: " + problem.message()};
  // The size is the open file's, since another run may replace the file at any moment.
  std::ifstream file{path, std::ios::binary | std::ios::ate};
  const std::streamsize size = file ? std::streamsize{file.tellg()} : 0;
  if (std::cmp_greater(size, max_bytes)) {
    throw ConfigError{{shown_as}, formatted("is {} bytes, over the limit of {}; split it up", size, max_bytes)};
  }
  std::string bytes(static_cast<std::size_t>(size), '\0');
  if (!file.seekg(0).read(bytes.data(), size)) throw ConfigError{{shown_as}, "cannot be read; check its permissions"};
  return bytes;
}

std::string decode_text(std::string bytes, const std::string& shown_as, const std::string& encoding) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const std::string name = is_utf16 ? "UTF-16" : bytes.starts_with(byte_order_mark) ? "UTF-8" : encoding;
  std::string text((3 * bytes.size()) + 1, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = ::iconv_open("UTF-8", name.c_str());
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);

  const bool has_nul = text.find('\0') < text.size() - room;
  text.resize(text.find('\0'));
  if (has_nul || unread > 0) {
    throw ConfigError{{shown_as, static_cast<int>(std::ranges::count(text, '\n')) + 1},
                      has_nul ? "this line has a NUL character; remove it, or save the file as UTF-8"
                              : formatted("this line is not {} text; save the file as UTF-8", name)};
  }
  return replace_all(std::string_view{text}.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0),
                     "\r\n", "\n");
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path draft = formatted("{}.{}.tmp", path.string(), ::syscall(SYS_gettid));
  std::error_code problem;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), problem);
  if (!problem) problem = write_durably(draft, content);
  if (!problem) std::filesystem::rename(draft, path, problem);
  if (!problem) return;
  std::error_code ignored;
  std::filesystem::remove(draft, ignored);
  throw Error{ErrorKind::fatal, formatted("cannot write {}: {}", path.string(), problem.message())};
}

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): Sluice never changes its environment
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

}  // namespace sluice
