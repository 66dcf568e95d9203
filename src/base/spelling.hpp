#pragma once

#include "base/text.hpp"

namespace gdr {

// The few known words that the typed one may be a slip for, nearest first. One that contains it counts as one slip.
Strings nearest_words(std::string_view typed, const Strings& known);

}  // namespace gdr
