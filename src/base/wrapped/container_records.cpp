#include "base/wrapped/printed_lines.hpp"

#include "base/text.hpp"

namespace gdr {
namespace {

// Backslashes escape each other in pairs, so only an odd number of them makes the last "n" a newline.
bool ends_in_escaped_newline(std::string_view text) {
  if (!text.ends_with('n')) return false;
  text.remove_suffix(1);
  const std::size_t backslashes = text.size() - (text.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

// {"log":"TEXT\n","stream":"stdout","time":"..."}
std::optional<ContainerRecord> docker_record_in(std::string_view line) {
  constexpr std::string_view start = R"({"log":")";
  constexpr std::string_view middle = R"(","stream":")";
  if (!line.starts_with(start)) return std::nullopt;
  line.remove_prefix(start.size());
  const std::size_t end = line.rfind(middle);
  if (end == line.npos) return std::nullopt;
  const std::string_view text = line.substr(0, end);
  return ContainerRecord{.text = text,
                         .from_stderr = line.substr(end + middle.size()).starts_with("stderr"),
                         .ends_line = ends_in_escaped_newline(text)};
}

// "2026-03-04T10:22:31.5Z stdout F TEXT", with P in place of F where the line goes on.
std::optional<ContainerRecord> cri_record_in(std::string_view line) {
  constexpr std::size_t date_length = 10;
  if (line.size() <= date_length || line[date_length] != 'T' || line[4] != '-') return std::nullopt;
  const auto [stream, after_stream] = cut(cut(line, ' ').second, ' ');
  auto [tag, text] = cut(after_stream, ' ');
  if ((stream != "stdout" && stream != "stderr") || (tag != "P" && tag != "F" && tag != "F\r")) return std::nullopt;
  if (text.ends_with('\r')) text.remove_suffix(1);
  return ContainerRecord{.text = text, .from_stderr = stream == "stderr", .ends_line = tag != "P"};
}

}  // namespace

std::optional<ContainerRecord> container_record_in(std::string_view line) {
  const std::optional<ContainerRecord> record = docker_record_in(line);
  return record ? record : cri_record_in(line);
}

}  // namespace gdr
