#pragma once

#include <string_view>

// The hosts that a line of a log names. Each of these is empty where the line names none.
namespace gdr {

// The host that printed it.
std::string_view host_in(std::string_view line);
// The other end of a failed transfer, by name or address.
std::string_view peer_in(std::string_view line);
// The address that NCCL gives for its own host, by which its peers then name it.
std::string_view own_address_in(std::string_view line);

}  // namespace gdr
