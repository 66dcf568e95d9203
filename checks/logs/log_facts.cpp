#include "gdr/log_facts.hpp"

#include "base/numbers.hpp"

namespace gdr {

// Domain, bus, device and function take 16, 8, 8 and 4 bits.
std::string pci_from_bus_id(std::string_view hex) {
  const std::int64_t id = parse_integer(hex, 16).value_or(-1);
  if (id < 0) return "";
  return say("{:04x}:{:02x}:{:02x}.{:x}", id >> 20, (id >> 12) & 0xff, (id >> 4) & 0xff, id & 0xf);
}

}  // namespace gdr
