#include "checks/libraries/library_names.hpp"

namespace gdr {

std::string library_version(const Observed<std::string>& file) {
  const std::string name(base_name(file.value_or("")));
  const auto at = name.find(".so.");
  const std::string suffix = at == name.npos ? "" : name.substr(at + 4);
  return contains(suffix, ".") ? suffix : "";
}

}  // namespace gdr
