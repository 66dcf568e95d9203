// Finds the device that a line of a log is about.
#include <algorithm>

#include "base/numbers.hpp"
#include "gdr/log_facts.hpp"
#include "gdr/log_rule.hpp"

namespace gdr {

bool starts_in_shape(std::string_view text, std::string_view shape) {
  const auto fits = [](char c, char wanted) {
    return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(c)) != 0 : c == wanted;
  };
  return text.size() >= shape.size() && std::ranges::equal(text.substr(0, shape.size()), shape, fits);
}

// The last address counts: an IOMMU or a root port names itself first, and then the device that it reports.
std::string pci_device_in(std::string_view line) {
  // Some kernels write Intel's IOMMU faults as "[0x19:0x00.0]".
  const std::string plain = replace_all(lower(line), ":0x", ":");
  // In an Xid, a program's name follows the address.
  const std::string_view text = std::string_view(plain).substr(0, plain.find(", pid="));
  std::string_view device;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // An Xid has no function, and Intel's IOMMU gives no domain.
    for (const std::string_view shape : {"xxxx:xx:xx.x", "xxxx:xx:xx", "xx:xx.x"}) {
      const bool is_in_clock_time = at > 0 && text[at - 1] == ':' && shape == "xx:xx.x";
      if (is_in_clock_time || !starts_in_shape(text.substr(at), shape)) continue;
      device = text.substr(at, shape.size());
      at += shape.size();
      break;
    }
  }
  return std::string(device);
}

// Domain, bus, device and function take 16, 8, 8 and 4 bits.
std::string pci_from_bus_id(std::string_view hex) {
  const std::int64_t id = parse_integer(hex, 16).value_or(-1);
  if (id < 0) return "";
  return say("{:04x}:{:02x}:{:02x}.{:x}", id >> 20, (id >> 12) & 0xff, (id >> 4) & 0xff, id & 0xf);
}

}  // namespace gdr
