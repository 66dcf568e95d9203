#pragma once

#include "base/text.hpp"
#include "checks/routes/routes.hpp"

namespace gdr {

// What a recorded result of the live proof is about.
enum class Step {
  verbs_listing,
  mig_parent,
  interruption,
  failed_call,
  gpu_state,
  cuda,
  fatal_error,
  dmabuf_export,
  vmm_allocation,
  vmm_export,
  default_nics,
  library,
  import_probe,
  side_device,
  no_transport,
  host,
  route,
  vmm_route,
  bandwidth,
};

// The key of a result in a Recording. Each step uses the members that its spelling in trial_key.cpp names.
struct TrialKey {
  Step step = Step::verbs_listing;
  std::string gpu;  // empty for a NIC that is tried on its own
  std::string nic;
  Route route = Route::dmabuf;
  std::string name;  // of a MIG instance, a library or a failed call; the number of an interruption

  std::string text() const;
  // Empty for a key that only a later release knows.
  static std::optional<TrialKey> parse(std::string_view text);
  bool operator==(const TrialKey&) const = default;
};

}  // namespace gdr
