#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gdr::fuzz {

// One for each parser that we wrote. A target aborts where the parser breaks a promise.
using Target = void (*)(std::string_view input);
const std::map<std::string, Target>& targets();

}  // namespace gdr::fuzz
