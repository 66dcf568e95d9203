#include <ctime>
#include <filesystem>

#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "commands/check/ticket_report.hpp"
#include "commands/command.hpp"
#include "commands/fleet/fleet.hpp"
#include "commands/hosts_option.hpp"

namespace gdr {
namespace {

namespace fs = std::filesystem;

// Standard output may have been sent into the folder of reports, and the shell has then made an empty file.
bool awaits_the_summary(const std::string& path, const std::string& output) {
  std::error_code ignored;
  const std::string target = is_one_of(output, {"", "-"}) ? "/dev/stdout" : output;
  return fs::file_size(path, ignored) == 0 && fs::equivalent(path, target, ignored);
}

void read_report_file(Fleet& fleet, const std::string& path) {
  try {
    const auto of_ticket = report_on_ticket_file(path);
    const auto pieces = [&](const auto& take) { of_ticket ? take(*of_ticket) : read_pieces(path, take); };
    const Fleet::Content content = fleet.read(path, pieces);
    if (content == Fleet::Content::earlier_summary) allow_replacing(path);
  } catch (const Refusal& refusal) {
    const std::string_view message = refusal.what();
    fleet.note_unreadable(path, std::string(message.substr(message.rfind(": ") + 2)));
  }
}

// Hidden files are skipped: they are drafts of reports that are still being written.
void read_report_folder(Fleet& fleet, const fs::path& folder, const std::string& output) {
  if (is_sosreport_folder(folder)) {
    read_report_file(fleet, folder);
    return;
  }
  std::error_code error;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, error); at != fs::directory_iterator(); at.increment(error)) {
    const bool hidden = at->path().filename().string().starts_with('.');
    if (!hidden && !awaits_the_summary(at->path(), output)) entries.push_back(*at);
  }
  if (error || entries.empty()) fleet.note_unreadable(folder, error ? error.message() : "is empty");
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error)) {
      read_report_file(fleet, entry.path());
    } else if (entry.is_directory(error) && !entry.is_symlink(error)) {
      read_report_folder(fleet, entry.path(), output);
    } else {
      fleet.note_unreadable(entry.path(), "is not a regular file");
    }
  }
}

// In seconds.
std::int64_t parse_report_age(const std::string& text) {
  static const std::map<char, std::int64_t> units{{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
  const auto unit = text.empty() ? units.end() : units.find(lower(text).back());
  const bool has_unit = unit != units.end();
  const std::int64_t number = parse_integer(has_unit ? text.substr(0, text.size() - 1) : text).value_or(-1);
  if (number < 0 || number > INT32_MAX)
    throw Refusal(Exit::usage, say("--max-age: '{}' is not an age such as 3600, 90m, 12h or 7d", text));
  return has_unit ? number * unit->second : number;
}

Strings expected_hosts(const Options& options) {
  const auto hosts = options.flag("hosts");
  if (!hosts) return {};
  return collect(read_hosts_option(*hosts), [](const HostEntry& host) { return host.name; });
}

int run_fleet(const Options& options) {
  if (options.words.empty()) throw Refusal(Exit::usage, "fleet needs a PATH: a file or folder of reports, or -");
  const std::int64_t now = std::time(nullptr);
  std::optional<std::int64_t> stale_before;
  if (const auto age = options.flag("max-age")) stale_before = now - parse_report_age(*age);
  const Strings expected = expected_hosts(options);
  std::error_code ignored;
  const auto exists = [&](const std::string& path) { return path == "-" || fs::exists(path, ignored); };
  if (std::ranges::none_of(options.words, exists))
    throw Refusal(Exit::bad_input, say("{}: no such file or folder", some_of(options.words)));
  Fleet fleet;
  for (const std::string& path : options.words) {
    if (fs::is_directory(path, ignored)) {
      read_report_folder(fleet, path, options.output);
    } else {
      read_report_file(fleet, path);
    }
  }
  const FleetSummary summary = fleet.summarise(expected, stale_before, now);
  write_output(options.output, render_as(fleet_formats, options.format, summary, style_for(options)));
  return summary.exit_status(parse_policy(options.policy).fail_on);
}

}  // namespace

Command fleet_command() {
  return {.name = "fleet",
          .help = "Sum up many reports: who is broken, and what differs",
          .formats = format_names(fleet_formats),
          .words = {.name = "PATH", .help = "Files or folders of --json reports; - is standard input"},
          .flags = {{"hosts", "FILE|LIST", "Who should have answered, such as 'gpu[001-032]'"},
                    {"max-age", "AGE", "Older reports are stale: seconds, or 90m, 12h, 7d"}},
          .policy = {"fail-on"},
          .run = run_fleet};
}

}  // namespace gdr
