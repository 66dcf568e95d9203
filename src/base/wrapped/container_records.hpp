#pragma once

#include <optional>
#include <string_view>

namespace gdr {

// One line of the file in which a container runtime keeps a container's output. Long lines take several.
struct ContainerRecord {
  std::string_view text;  // in Docker's files, still with JSON's escapes
  bool from_stderr = false;
  bool ends_line = true;
};

// Empty where the line is in neither Docker's json-file format nor that of Kubernetes' runtimes (CRI).
std::optional<ContainerRecord> container_record_in(std::string_view line);

}  // namespace gdr
