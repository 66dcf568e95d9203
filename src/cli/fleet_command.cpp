#include <ctime>
#include <filesystem>

#include "cli/hosts_option.hpp"
#include "cli/options.hpp"
#include "gdr/base/errors.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/formats/fleet.hpp"

namespace gdr {
namespace {

namespace fs = std::filesystem;

void read_report_file(Fleet& fleet, const std::string& path) {
  try {
    fleet.read(path, [&](const auto& take) { read_pieces(path, take); });
  } catch (const Refusal& refusal) {
    const std::string_view message = refusal.what();
    fleet.note_unreadable(path, std::string(message.substr(message.rfind(": ") + 2)));
  }
}

// Hidden files are skipped: they are drafts of reports that are still being written.
void read_report_folder(Fleet& fleet, const fs::path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, error); at != fs::directory_iterator(); at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(*at);
  }
  if (error || entries.empty()) fleet.note_unreadable(folder, error ? error.message() : "is empty");
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error)) {
      read_report_file(fleet, entry.path());
    } else if (entry.is_directory(error) && !entry.is_symlink(error)) {
      read_report_folder(fleet, entry.path());
    } else {
      fleet.note_unreadable(entry.path(), "is not a regular file");
    }
  }
}

Strings expected_hosts(const Options& options) {
  if (!options.hosts) return {};
  return collect(read_hosts_option(*options.hosts), [](const HostEntry& host) { return host.name; });
}

}  // namespace

int run_fleet(const Options& options) {
  const Strings expected = expected_hosts(options);
  std::error_code ignored;
  const auto exists = [&](const std::string& path) { return path == "-" || fs::exists(path, ignored); };
  if (std::ranges::none_of(options.words, exists))
    throw Refusal(Exit::bad_input, say("{}: no such file or folder", some_of(options.words)));
  Fleet fleet;
  for (const std::string& path : options.words) {
    if (fs::is_directory(path, ignored)) {
      read_report_folder(fleet, path);
    } else {
      read_report_file(fleet, path);
    }
  }
  std::optional<std::int64_t> stale_before;
  if (options.max_age) stale_before = std::time(nullptr) - *options.max_age;
  const FleetSummary summary = fleet.summarise(expected, stale_before);
  write_output(options.output, render_as(fleet_formats, options.format, summary, style_for(options)));
  return summary.exit_status(parse_policy(options.policy).fail_on);
}

}  // namespace gdr
