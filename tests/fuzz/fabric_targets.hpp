#pragma once

#include <string_view>

namespace gdr::fuzz {

// Each line of the input is a message from another host of a `fabric` run.
void fabric_messages(std::string_view input);

}  // namespace gdr::fuzz
