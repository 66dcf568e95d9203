#pragma once

#include <map>

#include "checks/proof/call_result.hpp"
#include "checks/proof/trial_key.hpp"

// What the job's own libraries answered when they were loaded or run.
namespace gdr {

// How far one process got with a library.
struct LibraryAttempt {
  bool has_context = false;  // of CUDA, before the library is loaded
  CallResult failure;
  bool compared = false;
  std::int64_t wrong_bytes = 0;

  void fields(auto visit) {
    visit("has-context", has_context);
    failure.fields(visit);
    visit("compared", compared);
    visit("wrong-bytes", wrong_bytes);
  }
};

// The call in which a worker of the library crashed or hung.
struct LibraryInterruption {
  std::string call;
  bool crashed = false;

  void fields(auto visit) {
    visit("call", call);
    visit("crashed", crashed);
  }
};

// The key under which a library's worker records one step. The steps' names are part of the capture format.
inline TrialKey library_key(std::string_view step, std::string_view gpu = "") {
  return {.step = Step::library, .gpu = std::string(gpu), .name = std::string(step)};
}

struct LibraryTrials {
  std::map<std::pair<std::string, std::string>, std::string> answers;  // by step, and the GPU's PCI address if any

  // Empty where it was not recorded.
  std::optional<std::string> find(std::string_view step, const std::string& gpu = "") const {
    const auto found = answers.find({std::string(step), gpu});
    return found == answers.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace gdr
