#include "plugin-api/odbc/src/wide_text.hpp"

#include <cstring>

#include <boost/locale/encoding_utf.hpp>

#include <sluice/sdk/error.hpp>

namespace sluice::odbc {
namespace {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));

template <class To, class From>
std::basic_string<To> transcoded(std::basic_string_view<From> text, const char* problem) {
  namespace conv = boost::locale::conv;
  try {
    return conv::utf_to_utf<To>(std::to_address(text.begin()), std::to_address(text.end()), conv::stop);
  } catch (const conv::conversion_error&) {
    throw Error{ErrorKind::fatal, problem};
  }
}

}  // namespace

std::vector<SQLWCHAR> to_wide(std::string_view text) {
  std::u16string wide = transcoded<char16_t>(text, "text for the ODBC driver is not UTF-8");
  wide += u'\0';
  return {wide.begin(), wide.end()};
}

std::string from_wide(std::span<const SQLWCHAR> text) {
  return from_wide_bytes({reinterpret_cast<const char*>(text.data()), text.size_bytes()});
}

std::string to_wide_bytes(std::string_view text) {
  const std::vector<SQLWCHAR> wide = to_wide(text);
  return {reinterpret_cast<const char*>(wide.data()), (wide.size() - 1) * sizeof(SQLWCHAR)};
}

std::string from_wide_bytes(std::string_view bytes) {
  std::u16string wide(bytes.size() / sizeof(char16_t), 0);
  std::memcpy(wide.data(), bytes.data(), wide.size() * sizeof(char16_t));
  return transcoded<char>(std::u16string_view{wide},
                          "the ODBC driver gave text that is not UTF-16; set it up for unixODBC's two-byte characters");
}

}  // namespace sluice::odbc
