#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

/// A text file as UTF-8, without a byte order mark, and with LF for CRLF. UTF-16 must have its mark.
/// Throws ConfigError, calling the file `shown_as`, if it is unreadable, in another encoding, or over `max_bytes`.
std::string read_text_file(const std::filesystem::path& path, const std::string& shown_as, std::size_t max_bytes);

/// The two halves of `read_text_file`. `encoding` is "UTF-8" or "CP1252", for a file without a mark.
std::string read_file(const std::filesystem::path& path, const std::string& shown_as, std::size_t max_bytes);
std::string decode_text(std::string bytes, const std::string& shown_as, const std::string& encoding = "UTF-8");

/// Writes beside the file and renames, so that a kill or a full disk leaves the old content. Creates the folder.
/// Throws Error.
void replace_file(const std::filesystem::path& path, std::string_view content);

std::optional<std::string> environment_variable(const std::string& name);

}  // namespace sluice
