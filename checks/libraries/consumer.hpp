#pragma once

#include <functional>

#include "checks/assess.hpp"

// What the verdicts on NCCL, UCX and IBGDA share.
namespace gdr {

// A variable as its library will see it.
struct Setting {
  std::string name, value;
  std::string file;  // empty for the environment
  std::string line;  // as written there
  bool node_wide = false;

  std::string text() const { return name + "=" + value; }
};

std::optional<Setting> from_environment(const Node& node, const std::string& name);

// A warning about a setting. Without a replacement, the fix removes it.
Finding setting_finding(Code code, const Setting& setting, const std::string& effect,
                        const std::string& replacement = "");

// A library's answer for one GPU.
struct Judgement {
  UsesGdr uses_gdr = UsesGdr::unknown;
  std::string reason;
  std::vector<Code> causes;
};

// Adds the warning, and returns the `no` that it explains.
Judgement turned_off(Consumer& consumer, const Setting& setting, const std::string& effect);

struct RouteRules {
  std::optional<Setting> dmabuf_off;
  bool knows_dmabuf = true;
  std::vector<const char*> peer_markers;  // any one shows it peer memory
};

// All three take dma-buf where it seems to be there, else peer memory where they detect it.
Judgement judge_routes(const Facts& facts, const PairState& pair, const RouteRules& rules, Consumer& consumer);

// Asks `judge` about each GPU that CUDA can use, with its pairs to usable NICs, and sums up.
using JudgeGpu = std::function<Judgement(const Gpu&, const std::vector<const PairState*>&)>;
void judge_gpus(const Facts& facts, Consumer& consumer, const JudgeGpu& judge);
// A library spreads its traffic over the NICs that tie.
Judgement combine(const std::vector<Judgement>& parts, std::string_view noun);
void conclude(Consumer& consumer, const Judgement& judgement);

template <class Rank>
std::vector<const PairState*> nearest_by(const std::vector<const PairState*>& pairs, Rank rank) {
  const auto best = std::ranges::min(collect(pairs, rank));
  return filter(pairs, [&](const PairState* pair) { return rank(pair) == best; });
}

// libfabric's, which bind NCCL on EFA.
std::optional<Setting> libfabric_gpu_off(const Facts& facts);
std::optional<Setting> libfabric_dmabuf_off(const Node& node);

}  // namespace gdr
