#include "base/timestamps.hpp"

#include <ctime>

namespace gdr {

std::string format_time(std::int64_t seconds) {
  const std::time_t time = seconds;
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(gmtime_r(&time, &parts) ? std::strftime(text.data(), text.size(), "%FT%TZ", &parts) : 0);
  return text;
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  const std::string terminated = replace_all(upper(text), "T", " ");
  std::tm parts{};
  const char* end = strptime(terminated.c_str(), "%F %T%z", &parts);
  if (end != terminated.c_str() + terminated.size()) return std::nullopt;
  const std::int64_t offset = parts.tm_gmtoff;
  return timegm(&parts) - offset;
}

}  // namespace gdr
