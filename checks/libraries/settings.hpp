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

// The environment and the libraries' files, reduced to what the table of libraries declares.
struct Settings {
  std::map<std::string, std::string, std::less<>> environment;
  std::map<std::string, Observed<Strings>, std::less<>> files;  // path -> lines
  Observed<std::map<std::string, Placement>> nccl_topology{Gap::absent};

  // These two look in the environment only.
  std::optional<std::string> variable(Variable wanted) const;
  std::optional<Setting> setting(Variable wanted) const;
  // None where the file is absent or could not be read.
  Strings lines_of(std::string_view path) const;
};

}  // namespace gdr
