#include "checks/proof/call_result.hpp"

#include "base/errno_names.hpp"

namespace gdr {

bool CallResult::is_fatal_gpu_error() const {
  const bool uncorrectable = code == cuda_result::ecc_uncorrectable || code == cuda_result::nvlink_uncorrectable;
  return uncorrectable && domain == Domain::cuda;
}

bool CallResult::is_mps_error() const {
  return code >= cuda_result::first_of_mps && code <= cuda_result::last_of_mps && domain == Domain::cuda;
}

std::string CallResult::text() const {
  if (code == 0) return "succeeded";
  if (code == missing) return name.empty() ? "not in this library" : name;
  if (is_errno()) return errno_text(code);
  return name.empty() ? say("error {}", code) : say("error {} ({})", code, name);
}

}  // namespace gdr
