#pragma once

#include <array>

#include "base/text.hpp"

namespace gdr {

namespace cuda_result {
constexpr int out_of_memory = 2;
constexpr int device_unavailable = 46;
constexpr int no_device = 100;
constexpr int invalid_device = 101;
constexpr int ecc_uncorrectable = 214;
constexpr int nvlink_uncorrectable = 220;
constexpr int first_of_mps = 805;
constexpr int last_of_mps = 810;
}  // namespace cuda_result

// Whose numbering a result follows. Verbs, their providers and GDRCopy all answer with the system's errno.
enum class Domain { other, system, cuda, nvml, nccl };
constexpr auto names_of(Domain /*unused*/) {
  return std::to_array<std::string_view>({"other", "errno", "cuda", "nvml", "nccl"});
}

// What one call into a driver's library returned.
struct CallResult {
  static constexpr int missing = -1;  // the library, or the call in it, does not exist

  std::string call;
  int code = 0;
  std::string name;  // the driver's name for the code, or the loader's message
  Domain domain = Domain::other;

  bool failed() const { return code != 0; }
  bool is_errno() const { return code > 0 && domain == Domain::system; }
  // The GPU's memory or links are broken, whatever the call was meant to do.
  bool is_fatal_gpu_error() const;
  // An error of CUDA's Multi-Process Service, which belongs to a user and not to the node.
  bool is_mps_error() const;
  std::string text() const;

  void fields(auto visit) {
    visit("call", call);
    visit("code", code);
    visit("name", name);
    visit("domain", domain);
  }
};

}  // namespace gdr
