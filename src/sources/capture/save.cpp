#include "base/json.hpp"
#include "base/version.hpp"
#include "sources/capture/capture.hpp"

namespace gdr {

std::string save_capture(const Capture& capture, bool pretty) {
  std::map<std::string, std::map<std::string, Json>> observed;
  for (const auto& [question, answer] : capture.recording.answers) {
    observed[std::string(name_of(question.first))][question.second] =
        answer.known() ? Json(*answer) : Json::object({{"gap", name_of(answer.gap())}});
  }
  return dump({{"schema", capture_schema},
               {"tool_version", tool_version()},
               {"time", capture.recording.time},
               {"mode", capture.recording.source->name},
               {"redacted", capture.redacted},
               {"policy", capture.policy},
               {"observed", observed}},
              pretty);
}

}  // namespace gdr
