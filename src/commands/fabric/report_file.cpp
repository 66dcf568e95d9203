#include "commands/fabric/fabric.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

#include "base/sizes.hpp"
#include "commands/fabric/protocol/messages.hpp"

namespace gdr::fabric {
namespace {

constexpr Seconds longest_delay{600};  // of a straggler; an older report is of another run

bool is_json(std::string_view report) { return report.starts_with('{'); }

bool covers_a_run(std::string_view report) {
  return is_json(report) ? contains(report, R"("covers":"run")") : !report.empty() && !contains(report, "(seen from ");
}

// The other formats may shorten their lists of hosts, but never pass without one.
bool may_lack_host(std::string_view report, const Run& run) {
  if (is_json(report))
    return contains(report, say(R"({{"rank":{},"host":"{}","reason")", run.rank, run.names[run.rank]));
  const std::string last_line = lower(split(report, "\n").back());
  return !last_line.starts_with("ready") && !last_line.starts_with("likely");
}

}  // namespace

std::string report_file_id(const std::string& path) {
  if (is_one_of(path, {"", "-"}) || path.starts_with("/dev/")) return "";
  std::array<char, PATH_MAX> folder{};
  const bool relative = !path.starts_with('/') && getcwd(folder.data(), folder.size());
  return std::to_string(checksum(relative ? say("{}/{}", folder.data(), path) : path));
}

bool holds_report_on_this_run(const std::string& path, const Run& run, Seconds running_for) {
  constexpr std::size_t most_read = 16 * MiB;  // the links, which make a report long, come last
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Seconds written =
      std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  const Seconds age = std::chrono::system_clock::now().time_since_epoch() - written;
  if (age > running_for + longest_delay) return false;
  const std::string text = read_up_to(file, most_read).value_or("");
  const std::string_view report = trim(text);
  return covers_a_run(report) && (age < running_for || may_lack_host(report, run));
}

}  // namespace gdr::fabric
