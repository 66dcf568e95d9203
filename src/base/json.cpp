#include "base/json.hpp"

namespace gdr {

std::string dump(const Json& value, bool pretty) {
  return value.dump(pretty ? 2 : -1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace gdr
