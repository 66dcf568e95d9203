#include <ctime>
#include <filesystem>

#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "commands/command.hpp"
#include "commands/fleet/report_files.hpp"
#include "commands/hosts_option.hpp"

namespace gdr {
namespace {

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
  const auto exists = [&](const std::string& path) { return path == "-" || std::filesystem::exists(path, ignored); };
  if (std::ranges::none_of(options.words, exists))
    throw Refusal(Exit::bad_input, say("{}: no such file or folder", some_of(options.words)));
  const Policy policy = parse_policy(options.policy);
  Fleet fleet(policy.like);
  const auto read = [&](const std::string& path, const ReadPieces& pieces) {
    if (fleet.read(path, pieces) == Fleet::Content::earlier_summary) allow_replacing(path);
  };
  for (const std::string& path : options.words) visit_report_files(path, {read, fleet.unreadable, options.output});
  const FleetSummary summary = fleet.summarise(expected, stale_before, now);
  write_output(options.output, render_as(fleet_formats, options.format, summary, style_for(options)));
  return summary.exit_status(policy.fail_on);
}

}  // namespace

Command fleet_command() {
  return {.name = "fleet",
          .help = "Sum up many reports: who is broken, and what differs",
          .formats = format_names(fleet_formats),
          .words = {.name = "PATH", .help = "Files or folders of reports or captures; - is standard input"},
          .flags = {{"hosts", "FILE|LIST", "Who should have answered, such as 'gpu[001-032]'"},
                    {"max-age", "AGE", "Older reports are stale: seconds, or 90m, 12h, 7d"}},
          .policy = {"like", "fail-on"},
          .run = run_fleet};
}

}  // namespace gdr
