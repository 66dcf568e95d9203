#include "checks/proof/call_result.hpp"

#include "base/errno_names.hpp"

namespace gdr {
namespace {

// The first release called only these libraries, and its captures tell them apart by the name of the call.
Domain domain_by_name(std::string_view call) {
  constexpr std::array<std::pair<std::string_view, Domain>, 4> prefixes{
      {{"ibv_", Domain::system}, {"cu", Domain::cuda}, {"nvml", Domain::nvml}, {"nccl", Domain::nccl}}};
  for (const auto& [prefix, domain] : prefixes) {
    if (call.starts_with(prefix)) return domain;
  }
  return Domain::other;
}

}  // namespace

Domain CallResult::domain() const { return stated_domain ? *stated_domain : domain_by_name(call); }

bool CallResult::is_fatal_gpu_error() const {
  const bool uncorrectable = code == cuda_result::ecc_uncorrectable || code == cuda_result::nvlink_uncorrectable;
  return uncorrectable && domain() == Domain::cuda;
}

bool CallResult::is_mps_error() const {
  return code >= cuda_result::first_of_mps && code <= cuda_result::last_of_mps && domain() == Domain::cuda;
}

std::string CallResult::text() const {
  if (code == 0) return "succeeded";
  if (code == missing) return name.empty() ? "not in this library" : name;
  if (is_errno()) return errno_text(code);
  return name.empty() ? say("error {}", code) : say("error {} ({})", code, name);
}

}  // namespace gdr
