// Prints what the decoder finds in the config space on standard input, for comparison with lspci.
#include <cstring>
#include <iostream>
#include <iterator>

#include "checks/path/pci_config.hpp"

int main() {
  const std::string space(std::istreambuf_iterator<char>(std::cin), {});
  const gdr::Capabilities found =
      gdr::decode_excerpt(gdr::excerpt_config([&](int offset) -> std::optional<std::uint32_t> {
        std::uint32_t dword = 0;
        if (offset + 4 > std::ssize(space)) return std::nullopt;
        std::memcpy(&dword, space.data() + offset, sizeof dword);
        return dword;
      }));
  std::cout << found.acs_control.value_or(-1);
  for (const int offset : found.offsets) std::cout << ' ' << offset;
}
