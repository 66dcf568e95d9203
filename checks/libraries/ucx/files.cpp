// Which files UCX reads.
#include "base/algorithms.hpp"
#include "checks/libraries/ucx/ucx.hpp"

namespace gdr {

Strings ucx::settings_files(const Node& node) {
  constexpr const char* node_file = "/etc/ucx/ucx.conf";
  if (!node.source->shows_a_process) return {node_file};
  Strings files{"./ucx.conf"};
  if (const auto folder = node.settings.variable("UCX_CONFIG_DIR")) files.push_back(*folder + "/ucx.conf");
  files.emplace_back("~/ucx.conf");
  // A copy under a prefix of its own, such as /opt/ucx/lib, has its file there and does not read the node's.
  const std::string library = node.library(soname).value_or("");
  const std::string folder = library.substr(0, library.rfind('/'));
  const std::string prefix = folder.substr(0, folder.rfind('/'));
  if (!prefix.empty()) files.push_back(prefix + node_file);
  if (is_one_of(prefix, {"", "/lib", "/usr", "/usr/lib"})) files.emplace_back(node_file);
  return files;
}

}  // namespace gdr
