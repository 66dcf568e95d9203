#pragma once

#include "base/errors.hpp"
#include "commands/command.hpp"

namespace gdr {

// The input and output of a command that must end by --timeout, even where a file lies on a dead mount.
class TimedRun {
 public:
  explicit TimedRun(const Options& options);

  // The flags, and under them the config file: that of --config, else the machine's own where the machine is judged.
  // Under both lies what follows from the good node of --like. The config file's timeout counts from then on.
  PolicyOptions site_policy();

  void write(const std::string& path, const std::string& text) const;

  // Ends the process if it still exists at the timeout.
  Watchdog watch(Exit status, const std::string& message) const;
  Watchdog watch_reading(const std::string& path) const;

 private:
  PolicyOptions read_config(const std::string& path) const;

  const Options& options_;
  Seconds timeout_;
};

inline Flag config_flag() { return {"config", "FILE", "Site policy (default: /etc/gdr-doctor.conf)"}; }

}  // namespace gdr
