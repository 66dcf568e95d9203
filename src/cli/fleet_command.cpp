#include <ctime>
#include <filesystem>

#include "cli/options.hpp"
#include "gdr/base/errors.hpp"
#include "gdr/base/limits.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/formats/fleet.hpp"

namespace gdr {
namespace {

namespace fs = std::filesystem;

void read_file(Fleet& fleet, const std::string& path) {
  try {
    fleet.read(path, [&](const auto& take) { read_pieces(path, take); });
  } catch (const Refusal& refusal) {
    const std::string_view message = refusal.what();
    fleet.note_unreadable(path, std::string(message.substr(message.rfind(": ") + 2)));
  }
}

// Hidden files are skipped: they are drafts of reports that are still being written.
void read_folder(Fleet& fleet, const fs::path& folder) {
  std::error_code error;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, error); at != fs::directory_iterator(); at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(*at);
  }
  if (error || entries.empty()) fleet.note_unreadable(folder, error ? error.message() : "is empty");
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error)) {
      read_file(fleet, entry.path());
    } else if (entry.is_directory(error) && !entry.is_symlink(error)) {
      read_folder(fleet, entry.path());
    } else {
      fleet.note_unreadable(entry.path(), "is not a regular file");
    }
  }
}

Strings expected_hosts(const Options& options) {
  if (!options.hosts) return {};
  try {
    return parse_host_list(read_input(*options.hosts, limits::host_list));
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, say("{}: {}", *options.hosts, error.what()));
  }
}

}  // namespace

int run_fleet(const Options& options) {
  const Strings expected = expected_hosts(options);
  std::error_code ignored;
  if (std::ranges::none_of(options.words,
                           [&](const std::string& path) { return path == "-" || fs::exists(path, ignored); })) {
    throw Refusal(Exit::bad_input, say("{}: no such file or folder", some_of(options.words)));
  }
  Fleet fleet;
  for (const std::string& path : options.words)
    fs::is_directory(path, ignored) ? read_folder(fleet, path) : read_file(fleet, path);
  const FleetSummary summary =
      fleet.summarise(expected, options.max_age ? std::optional(std::time(nullptr) - *options.max_age) : std::nullopt);
  const Style style = style_for(options);
  write_output(options.output, options.format == "json"  ? fleet_json(summary, style)
                               : options.format == "csv" ? fleet_csv(summary)
                                                         : fleet_text(summary, style));
  return summary.exit_status();
}

}  // namespace gdr
