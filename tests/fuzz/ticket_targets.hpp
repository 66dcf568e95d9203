#pragma once

#include <string_view>

namespace gdr::fuzz {

// The input is the files of a ticket, with a NUL byte between each two.
void ticket_texts(std::string_view input);

}  // namespace gdr::fuzz
