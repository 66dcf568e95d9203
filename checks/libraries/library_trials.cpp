#include "checks/libraries/library_trials.hpp"

namespace gdr {

TrialKey library_key(std::string_view step, std::string_view gpu) {
  return {.step = Step::library, .gpu = std::string(gpu), .name = std::string(step)};
}

std::optional<std::string> LibraryTrials::find(std::string_view step, std::string_view gpu) const {
  const auto found = answers.find({std::string(step), std::string(gpu)});
  if (found == answers.end()) return std::nullopt;
  return found->second;
}

}  // namespace gdr
