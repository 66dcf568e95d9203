#include "commands/timed_run.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/limits.hpp"
#include "commands/like/good_node.hpp"
#include "commands/options.hpp"

namespace gdr {

TimedRun::TimedRun(const Options& options) : options_(options), timeout_(parse_policy(options.policy).timeout) {}

PolicyOptions TimedRun::read_config(const std::string& path) const {
  const Watchdog watchdog = watch_reading(path);
  try {
    return parse_config(read_input(path, limits::config_file));
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, say("{}: {}", path, error.what()));
  }
}

PolicyOptions TimedRun::site_policy() {
  constexpr const char* machines_config = "/etc/gdr-doctor.conf";
  const bool judges_this_machine = !options_.has_flag("from") && !options_.has_flag("sysroot");
  std::optional<std::string> config = options_.flag("config");
  if (!config && judges_this_machine && access(machines_config, F_OK) == 0) config = machines_config;

  PolicyOptions site = config ? read_config(*config) : PolicyOptions();
  if (config && site.contains("like")) site["like"] = std::filesystem::path(*config).parent_path() / site["like"];
  PolicyOptions policy = options_.policy;
  // An expected bandwidth turns the timing on, which must not undo the flag that turns it off.
  if (policy.contains("bandwidth") && policy.at("bandwidth") == "false") site.erase("expect-bandwidth");
  // Only root can act for the site's user. Everyone else is judged as themselves.
  if (judges_this_machine && geteuid() != 0) site.erase("user");
  policy.merge(site);
  timeout_ = Seconds(parse_policy(policy).timeout);
  if (policy.contains("like")) {
    const Watchdog watchdog = watch_reading(policy["like"]);
    policy.merge(options_like(read_good_report(policy["like"]), policy));
  }
  return policy;
}

void TimedRun::write(const std::string& path, const std::string& text) const {
  const Watchdog watchdog = watch(Exit::cannot_write, "the output could not be written within the timeout");
  write_output(path, text);
}

// The last half second is always allowed, or a busy machine could lose a finished report.
Watchdog TimedRun::watch(Exit status, const std::string& message) const {
  const Seconds time_left = timeout_ - (Clock::now() - options_.start);
  return {std::max(time_left, Seconds(0.5)), static_cast<int>(status), message};
}

Watchdog TimedRun::watch_reading(const std::string& path) const {
  return watch(Exit::bad_input, path + ": could not be read within the timeout");
}

}  // namespace gdr
