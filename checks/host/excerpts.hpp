#pragma once

#include "base/text.hpp"

// What is kept of a file. Kernel addresses and serial numbers never enter a recording.
namespace gdr {

// All that is kept of a card's vital product data, which also holds its serial number.
constexpr std::string_view nvswitch_management_mark = "SMDL=SW_MNG";

std::string excerpt_file(std::string_view path, std::string_view text);

// An entry of a GID table that holds no address. Old kernels show it as the bare link-local prefix.
bool is_unused_gid(std::string_view text);

}  // namespace gdr
