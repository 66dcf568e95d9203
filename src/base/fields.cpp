#include "base/fields.hpp"

namespace gdr {

Fields::Fields(std::string_view text) {
  for (const std::string& line : split(text, "\n")) {
    const auto [name, value] = cut(line, '=');
    values_.emplace(name, value);
  }
}

std::string Fields::encode() const {
  std::string text;
  for (const auto& [name, value] : values_) text.append(name).append("=").append(value).append("\n");
  return text;
}

void Fields::set(const std::string& name, std::string_view value) {
  values_[name] = replace_all(std::string(value), "\n", " ");
}

std::optional<std::string> Fields::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

}  // namespace gdr
