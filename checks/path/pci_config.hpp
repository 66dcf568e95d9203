#pragma once

#include <functional>

#include "base/observed.hpp"
#include "base/text.hpp"

namespace gdr {

// The dword at an offset of config space, or nothing past the end of what can be read.
using ReadDword = std::function<std::optional<std::uint32_t>(int offset)>;

struct Capabilities {
  bool all_ones = false;  // the device does not answer
  std::vector<int> offsets;
  Observed<int> acs_control{Gap::absent};  // denied where the space is cut short
};

Capabilities decode_capabilities(const ReadDword& read);

// The size, and only the dwords that decoding needs: config space is slow to read, and holds a serial number.
std::string excerpt_config(const ReadDword& read);
Capabilities decode_excerpt(std::string_view excerpt);

}  // namespace gdr
