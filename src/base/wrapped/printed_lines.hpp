#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gdr {

// One line of the file in which a container runtime keeps a container's output. Long lines take several.
struct ContainerRecord {
  std::string_view text;  // in Docker's files, still with JSON's escapes
  bool from_stderr = false;
  bool ends_line = true;
};

// Empty where the line is in neither Docker's json-file format nor that of Kubernetes' runtimes (CRI).
std::optional<ContainerRecord> container_record_in(std::string_view line);

// Whether `as_printed` could change the text, or it has a carriage return.
bool needs_unwrapping(std::string_view text);
// One line of a log as its programs printed it: without colours and JSON's escapes. A carriage return ends each
// message.
std::string as_printed(std::string_view line);

// Gives back the lines that a program printed: joined where Docker or a CRI runtime has split them into records, and
// without colour, a leading timestamp or sudo's prompt. A launcher's label stays.
class PrintedLines {
 public:
  explicit PrintedLines(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

  void add(std::string_view line);
  // Hands over the lines whose last record never came.
  void finish();

 private:
  void hand_over(std::string_view line) const;

  std::function<void(std::string_view)> take_;
  std::map<std::string, std::string> unfinished_;  // by label and stream
  std::int64_t unfinished_bytes_ = 0;
};

}  // namespace gdr
