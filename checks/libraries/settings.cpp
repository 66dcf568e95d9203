#include "checks/libraries/settings.hpp"

#include "base/algorithms.hpp"

namespace gdr {

std::optional<Setting> Settings::setting(std::string_view name) const {
  const auto found = environment.find(name);
  if (found == environment.end()) return std::nullopt;
  return Setting{.name = found->first, .value = found->second};
}

std::optional<std::string> Settings::variable(std::string_view name) const {
  const auto found = setting(name);
  if (!found) return std::nullopt;
  return found->value;
}

bool Settings::lists(std::string_view name, std::string_view device) const {
  const std::string list = variable(name).value_or("");
  return !list.starts_with('^') && has(split(list, ",:= "), device);
}

Strings Settings::lines_of(std::string_view path) const {
  const auto found = files.find(path);
  return found == files.end() ? Strings{} : found->second.value_or({});
}

}  // namespace gdr
