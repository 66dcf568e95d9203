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

  // What `parse` throws as std::invalid_argument becomes a Refusal that names the file.
  template <class Parse>
  auto read(const std::string& path, std::int64_t limit, Parse parse) const {
    const Watchdog watchdog = watch_reading(path);
    try {
      return parse(read_input(path, limit));
    } catch (const std::invalid_argument& error) {
      throw Refusal(Exit::bad_input, say("{}: {}", path, error.what()));
    }
  }
  void write(const std::string& text) const;

  // Ends the process if it still exists at the timeout.
  Watchdog watch(Exit status, const std::string& message) const;
  Watchdog watch_reading(const std::string& path) const;

 private:
  const Options& options_;
  Seconds timeout_;
};

inline Flag config_flag() { return {"config", "FILE", "Site policy (default: /etc/gdr-doctor.conf)"}; }

}  // namespace gdr
