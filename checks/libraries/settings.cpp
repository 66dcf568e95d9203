#include "checks/libraries/settings.hpp"

namespace gdr {

std::optional<Setting> Settings::setting(Variable wanted) const {
  const auto found = environment.find(wanted.name);
  if (found == environment.end()) return std::nullopt;
  return Setting{.name = found->first, .value = found->second};
}

std::optional<std::string> Settings::variable(Variable wanted) const {
  const auto found = setting(wanted);
  if (!found) return std::nullopt;
  return found->value;
}

Strings Settings::lines_of(std::string_view path) const {
  const auto found = files.find(path);
  return found == files.end() ? Strings{} : found->second.value_or({});
}

}  // namespace gdr
