#include "checks/routes/modules.hpp"

namespace gdr {

std::string_view Module::state() const {
  if (!running.known()) return "unknown";
  if (*running) return built_in ? "built-in" : "loaded";
  return file.known() ? "installed" : file.absent() ? "absent" : "not-loaded";
}

}  // namespace gdr
