#include "core/base/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>

#include <boost/locale/utf.hpp>
#include <unistd.h>

#include <sluice/sdk/error.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"

namespace sluice {
namespace {

namespace utf = boost::locale::utf;

[[noreturn]] void refuse_encoding(const std::string& shown_as, std::string_view text_so_far) {
  const auto line = static_cast<int>(std::ranges::count(text_so_far, '\n')) + 1;
  throw ConfigError{{shown_as, line}, "this line is not UTF-8 text; save the file as UTF-8"};
}

template <class Unit>
std::string to_utf8(std::basic_string_view<Unit> units, const std::string& shown_as) {
  std::string text;
  text.reserve(units.size());
  for (auto at = units.begin(); at != units.end();) {
    const utf::code_point point = utf::utf_traits<Unit>::decode(at, units.end());
    if (point == utf::illegal || point == utf::incomplete || point == 0) refuse_encoding(shown_as, text);
    utf::utf_traits<char>::encode(point, std::back_inserter(text));
  }
  return text;
}

std::string decode(std::string_view bytes, const std::string& shown_as) {
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c > 0 && c < 0x80; })) return std::string{bytes};
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) {
    return to_utf8(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0), shown_as);
  }
  if (bytes.size() % 2 != 0) throw ConfigError{{shown_as}, "ends within a UTF-16 character, so it is cut short"};
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? at : at + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? at + 1 : at]);
    units.push_back(static_cast<char16_t>((high << 8U) | low));
  }
  return to_utf8(std::u16string_view{units}, shown_as);
}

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
  const std::uintmax_t size = std::filesystem::file_size(path, problem);
  if (problem) throw ConfigError{{shown_as}, "cannot be read: " + problem.message()};
  if (size > max_bytes) {
    throw ConfigError{{shown_as}, formatted("is {} bytes, over the limit of {}; split it up", size, max_bytes)};
  }
  std::string bytes(size, '\0');
  if (!std::ifstream{path, std::ios::binary}.read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw ConfigError{{shown_as}, "cannot be read; check its permissions"};
  }
  return bytes;
}

std::string decode_text(std::string_view bytes, const std::string& shown_as) {
  std::string text = decode(bytes, shown_as);
  if (!text.contains('\r')) return text;
  text = replace_all(text, "\r\n", "\n");
  // Classic Mac line ends. In a file that has other line ends, a lone CR is content.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return text;
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path draft = formatted("{}.{}.tmp", path.string(), ::gettid());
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
