#include "base/phrases.hpp"
#include "base/sizes.hpp"

#include <map>

namespace gdr {

std::string counted(std::size_t count, std::string_view noun) {
  return say("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string size_text(std::int64_t bytes) {
  for (const auto& [unit, name] : {std::pair{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}}) {
    if (bytes >= unit) return say("{:.4g} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
  }
  return say("{} bytes", bytes);
}

std::string some_of(const Strings& items, std::size_t most) {
  if (items.size() <= most + 1) return join(items, ", ");
  const Strings first(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(most));
  return say("{} and {} more", join(first, ", "), items.size() - most);
}

std::string tally(const Strings& items) {
  std::map<std::string, int> counts;
  for (const std::string& item : items) ++counts[item];
  Strings parts;
  for (const auto& [item, count] : counts) parts.push_back(say("{} x {}", count, item));
  return join(parts, ", ");
}

Strings wrap(std::string_view text, std::size_t width) {
  Strings lines;
  for (const std::string& word : words(text)) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.push_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

}  // namespace gdr
