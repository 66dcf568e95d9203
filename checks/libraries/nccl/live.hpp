#pragma once

#include "checks/libraries/nccl/view.hpp"

// What runs the real NCCL, and the steps that it records.
namespace gdr::nccl {

constexpr std::size_t rank_count = 2;

constexpr std::string_view version_step = "nccl-version";
constexpr std::string_view plugin_version_step = "aws-plugin-version";  // an empty text: it is another plugin
constexpr std::string_view cuda_step = "nccl-cuda";                     // the version of CUDA that it was built with
inline std::string attempt_step(std::size_t rank) { return say("nccl-rank-{}", rank); }
inline std::string log_step(std::size_t rank) { return say("nccl-log-{}", rank); }

bool hides_version(const Node& node);
void ask_versions(Channel& channel, const Node& node);
// One of two ranks that pose as two hosts. Each sends GPU memory to the other and compares what it receives.
[[noreturn]] void run_rank(Channel& channel, const LibraryTask& task);

}  // namespace gdr::nccl
