#pragma once

#include <map>

#include "base/observed.hpp"
#include "base/text.hpp"
#include "gdr/library.hpp"

namespace gdr {

// A variable as its library will see it, and where it was set.
struct Setting {
  std::string name;
  std::string value;
  std::string file;  // empty for the environment
  std::string line;  // as written in that file

  std::string text() const { return name + "=" + std::string(trim(value)); }
  bool node_wide() const { return file.starts_with("/etc/"); }
};

// Where NCCL takes a device to be.
struct Placement {
  int cpu = -1;
  Strings switches;  // from the top down
};

// The environment and the libraries' files, reduced to what the libraries declare.
struct Settings {
  std::map<std::string, std::string, std::less<>> environment;
  std::map<std::string, Observed<Strings>, std::less<>> files;  // path -> lines
  Observed<std::map<std::string, Placement>> nccl_topology{Gap::absent};

  // These three look in the environment only.
  std::optional<std::string> variable(std::string_view name) const;
  std::optional<Setting> setting(std::string_view name) const;
  // The variable is a list of devices to use, and has this one.
  bool lists(std::string_view name, std::string_view device) const;
  // None where the file is absent or could not be read.
  Strings lines_of(std::string_view path) const;
};

}  // namespace gdr
