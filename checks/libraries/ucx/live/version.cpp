// Every release of UCX has the same file name, so the library is asked.
#include "checks/libraries/ucx/ucx.hpp"
#include "os/drivers/driver_library.hpp"

namespace gdr {

std::string ucx::ask_version(Channel& channel, const Node& node) {
  constexpr Symbol<void(unsigned*, unsigned*, unsigned*)> get_version{"ucp_get_version"};
  std::array<unsigned, 3> parts{};
  DriverLibrary::require(DriverLibrary(channel, node.library(soname)->c_str()).invoke(get_version, [&](auto* function) {
    function(parts.data(), &parts[1], &parts[2]);
    return 0;
  }));
  std::string version = say("{}.{}.{}", parts[0], parts[1], parts[2]);
  channel.record_text(library_key(version_step), version);
  return version;
}

}  // namespace gdr
