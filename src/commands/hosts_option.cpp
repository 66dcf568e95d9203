#include "commands/hosts_option.hpp"

#include <sys/stat.h>

#include "base/algorithms.hpp"
#include "base/errors.hpp"
#include "os/system.hpp"

namespace gdr {
namespace {

// A file that is not there must give an error, and not pass for the name of a host.
bool names_a_file(const std::string& value) {
  struct stat status{};
  const bool exists = stat(value.c_str(), &status) == 0 && !S_ISDIR(status.st_mode);
  const std::string ending = lower(value.substr(value.rfind('.') + 1));
  return exists || value == "-" || contains(value, "/") ||
         is_one_of(ending, {"txt", "ini", "csv", "list", "lst", "conf", "hosts", "hostfile", "nodes", "inventory"});
}

}  // namespace

std::vector<HostEntry> read_hosts_option(const std::string& value) {
  const bool is_file = names_a_file(value);
  try {
    return parse_host_entries(is_file ? read_input(value, limits::host_list) : value);
  } catch (const std::invalid_argument& error) {
    throw Refusal(is_file ? Exit::bad_input : Exit::usage, say("{}: {}", is_file ? value : "--hosts", error.what()));
  }
}

}  // namespace gdr
