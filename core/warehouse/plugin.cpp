#include "core/warehouse/plugin.hpp"

#include <fstream>
#include <future>
#include <set>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <dlfcn.h>
#include <elf.h>

#include <sluice/sdk/marshal.hpp>
#include <sluice/sdk/text.hpp>

#include "core/base/config_error.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/warehouse/lasting_threads.hpp"
#include "core/warehouse/plugin_session.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "libsluice_";
constexpr std::string_view file_suffix = ".so";

/// The dynamic loader maps a library before checking its length, and a file cut short then kills the process.
bool is_cut_short(const fs::path& file) {
  std::ifstream stream{file, std::ios::binary};
  Elf64_Ehdr header{};
  if (!stream.read(reinterpret_cast<char*>(&header), sizeof header)) return false;
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return false;
  stream.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (!stream.read(reinterpret_cast<char*>(&segment), sizeof segment)) return true;
    if (segment.p_offset + segment.p_filesz > fs::file_size(file)) return true;
  }
  return false;
}

/// The library that the loader could not find, if it is one that comes with Sluice.
std::optional<fs::path> bundled_library_in(std::string_view failure) {
  std::error_code absent;
  const fs::path prefix = boost::dll::program_location().parent_path().parent_path();
  for (const auto& file : fs::directory_iterator{prefix / SLUICE_PLUGIN_SUBDIR / "runtime", absent}) {
    if (failure.contains(file.path().filename().string() + ": cannot open")) return file.path();
  }
  return std::nullopt;
}

/// An adapter that was built elsewhere has no path to Sluice's libraries, but finds those that are already loaded.
boost::dll::shared_library load_library(const fs::path& file) {
  using boost::dll::load_mode::type;
  const type mode =
      boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local | static_cast<type>(RTLD_NODELETE);
  for (std::set<fs::path> supplied;;) {
    try {
      return boost::dll::shared_library{file, mode};
    } catch (const std::exception& error) {
      const std::optional<fs::path> needed = bundled_library_in(error.what());
      if (!needed || !supplied.insert(*needed).second)
        throw std::runtime_error{formatted("cannot be loaded: {}", error.what())};
      load_library(*needed);
    }
  }
}

/// Throws the reason that the file is not a usable adapter.
SluiceAdapter open_adapter(const fs::path& file) {
  if (is_cut_short(file)) throw std::runtime_error{"is cut short; install it again"};
  const boost::dll::shared_library library = load_library(file);
  if (!library.has(SLUICE_ADAPTER_ENTRY_NAME)) {
    throw std::runtime_error{"is not a Sluice adapter: it does not export " SLUICE_ADAPTER_ENTRY_NAME};
  }
  const SluiceAdapter* offered = library.get<SluiceAdapterEntry>(SLUICE_ADAPTER_ENTRY_NAME)(SLUICE_ABI_VERSION);
  if (offered == nullptr) {
    throw std::runtime_error{
        formatted("declined ABI version {}; use a build made for this Sluice", SLUICE_ABI_VERSION)};
  }
  if (offered->abi_version != SLUICE_ABI_VERSION) {
    throw std::runtime_error{
        formatted("has ABI version {}, and this Sluice speaks version {}; rebuild the adapter or "
                  "install the Sluice that it was built for",
                  offered->abi_version, SLUICE_ABI_VERSION)};
  }
  if (offered->size != sizeof(SluiceAdapter))
    throw std::runtime_error{"was built with another sluice/adapter.h; rebuild it"};
  const SluiceAdapter api = *offered;
  if (api.connect == nullptr || api.disconnect == nullptr) throw std::runtime_error{"has no connect or disconnect"};
  return api;
}

/// The caller may be a thread that soon ends, and no library should be loaded on one.
SluiceAdapter open_on_lasting_thread(const fs::path& file) {
  const auto opening = std::make_shared<std::packaged_task<SluiceAdapter()>>([file] { return open_adapter(file); });
  std::future<SluiceAdapter> opened = opening->get_future();
  start_on_lasting_thread([opening] { (*opening)(); });
  return opened.get();
}

}  // namespace

Plugin Plugin::load(const std::string& adapter, const std::vector<fs::path>& search_path) {
  const std::string file_name = formatted("{}{}{}", file_prefix, adapter, file_suffix);
  const std::string searched =
      "\n  searched: " + join(search_path, ", ", [](const fs::path& folder) { return folder.string(); });
  for (const fs::path& folder : search_path) {
    const fs::path file = folder / file_name;
    std::error_code ignored;
    if (adapter.contains('/') || !fs::exists(file, ignored)) continue;
    try {
      return {file, open_on_lasting_thread(file)};
    } catch (const std::runtime_error& error) {
      throw ConfigError{formatted("adapter `{}`: {} {}{}", adapter, file.string(), error.what(), searched)};
    }
  }
  throw ConfigError{
      formatted("adapter `{}` is not installed: there is no {}{}{}\n  Add its folder to plugin_dirs or "
                "SLUICE_PLUGIN_PATH.",
                adapter, file_name, did_you_mean(adapter, installed_adapters(search_path)), searched)};
}

std::string Plugin::summary() const { return marshal::from_c(api_.summary); }
Capabilities Plugin::capabilities() const { return marshal::from_c(api_.capabilities); }
std::vector<std::string> Plugin::options() const { return marshal::from_c(api_.options, api_.option_count); }
std::vector<std::string> Plugin::model_options() const {
  return marshal::from_c(api_.model_options, api_.model_option_count);
}

std::optional<SqlRules> Plugin::sql_rules(const Options& options) const {
  if (api_.sql_rules == nullptr) return std::nullopt;
  marshal::Arena arena;
  const SluiceSqlRules* rules = nullptr;
  if (const SluiceStatus failure =
          api_.sql_rules(marshal::array_to_c(arena, options.entries), options.entries.size(), &rules))
    throw marshal::from_c(failure);
  return rules != nullptr ? std::optional{marshal::from_c(rules)} : std::nullopt;
}

std::unique_ptr<Session> Plugin::connect(const Options& options) const {
  return open_plugin_session(api_, options, open_link_, virtual_tables_);
}

void Plugin::use_links(OpenLink open_link) {
  if (api_.connect_over == nullptr) {
    throw ConfigError{formatted("{} cannot use another program's connections", file_.string())};
  }
  open_link_ = std::move(open_link);
}

std::vector<fs::path> plugin_search_path(const std::vector<fs::path>& project_dirs) {
  std::vector<fs::path> folders = project_dirs;
  for (const std::string& folder : split(environment_variable("SLUICE_PLUGIN_PATH").value_or(""), ':')) {
    if (!folder.empty()) folders.push_back(fs::absolute(folder));
  }
  const fs::path program_dir = boost::dll::program_location().parent_path();
  folders.push_back(program_dir);
  folders.push_back(program_dir.parent_path() / SLUICE_PLUGIN_SUBDIR);
  return folders;
}

std::vector<std::string> installed_model_options(const std::vector<fs::path>& project_dirs) {
  const std::vector<fs::path> search_path = plugin_search_path(project_dirs);
  std::vector<std::string> keys;
  for (const std::string& adapter : installed_adapters(search_path)) {
    try {
      std::ranges::move(Plugin::load(adapter, search_path).model_options(), std::back_inserter(keys));
    } catch (const ConfigError& error) {
      log::debug({}, error.what());
    }
  }
  return keys;
}

std::vector<std::string> installed_adapters(const std::vector<fs::path>& search_path) {
  std::set<std::string> names;
  for (const fs::path& folder : search_path) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, unreadable}) {
      const std::string stem = entry.path().stem();
      if (stem.starts_with(file_prefix) && entry.path().extension() == file_suffix) {
        names.insert(stem.substr(file_prefix.size()));
      }
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace sluice
