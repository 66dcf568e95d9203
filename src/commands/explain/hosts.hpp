#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// The hosts that a line of a log names. Each of these is empty where the line names none.
namespace gdr {

// Who printed it.
struct LineOrigin {
  std::string_view host;
  std::int64_t pid = 0;
  std::optional<int> gpu;  // by the process's own numbering
};
LineOrigin origin_of(std::string_view line);
// The other end of a failed transfer, by name or address.
std::string_view peer_in(std::string_view line);
// The NIC on which a transfer failed, where the line names it; and the peer's, which only Mooncake names.
std::string_view own_nic_in(std::string_view line);
std::string_view peers_nic_in(std::string_view line);
// The address that NCCL gives for its own host, by which its peers then name it.
std::string_view own_address_in(std::string_view line);

}  // namespace gdr
