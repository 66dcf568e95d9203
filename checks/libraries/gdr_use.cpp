#include "checks/libraries/gdr_use.hpp"

#include "base/phrases.hpp"
#include "checks/gpu/gpu_traits.hpp"

namespace gdr::checks {

GdrUse no_because(const std::string& reason, Finding finding) {
  return {UsesGdr::no, reason, {finding.code}, {std::move(finding)}};
}

GdrUse combine(const std::vector<GdrUse>& parts, std::string_view noun) {
  if (parts.empty()) return {UsesGdr::unknown, say("no {} could be judged", noun)};
  const auto weight = [](const GdrUse& part) {
    constexpr std::array worst_first{UsesGdr::no, UsesGdr::partly, UsesGdr::unknown, UsesGdr::yes};
    return std::ranges::find(worst_first, part.uses_gdr) - worst_first.begin();
  };
  const GdrUse& worst = *std::ranges::min_element(parts, {}, weight);
  GdrUse result{.uses_gdr = worst.uses_gdr, .reason = worst.reason, .way_round = worst.way_round};
  std::set<std::string_view> named;  // a node with virtual functions has thousands of NICs
  for (const GdrUse& part : parts) {
    for (const Code cause : part.causes) add_once(result.causes, cause);
    append(result.findings, part.findings);
    for (const std::string& nic : part.nics) {
      if (named.insert(nic).second) result.nics.push_back(nic);
    }
  }
  const auto without_gdr = static_cast<std::size_t>(std::ranges::count(parts, UsesGdr::no, &GdrUse::uses_gdr));
  if (without_gdr > 0 && without_gdr < parts.size()) {
    result.uses_gdr = UsesGdr::partly;
    result.reason = say("not on {} of {}, where {}", without_gdr, counted(parts.size(), noun), result.reason);
  }
  return result;
}

GdrUse in_doubt(GdrUse predicted, const std::optional<std::string>& why) {
  if (!why || predicted.lacks_gdr()) return predicted;
  predicted.uses_gdr = UsesGdr::unknown;
  predicted.reason = *why;
  return predicted;
}

std::string how_it_ended(const Interruption& interruption) {
  if (interruption.reason == Interruption::Reason::crash) return say("it crashed in {}", interruption.call);
  return say("{} did not finish", interruption.call);
}

std::optional<std::string> why_library_did_not_load(const Facts& facts, const char* soname, const char* version_call) {
  const std::string loading = say("dlopen {}", facts.node.library(soname).value_or(soname));
  for (const Interruption& interruption : facts.trials.interruptions) {
    if (interruption.call == loading || interruption.call == version_call) return how_it_ended(interruption);
  }
  return std::nullopt;
}

PairStates usable_pairs(const Facts& facts, const Gpu& gpu) {
  PairStates usable;
  for (const PairState& pair : facts.pairs_of(gpu)) {
    if (facts.plan.is_usable(*pair.nic)) usable.push_back(&pair);
  }
  return usable;
}

std::vector<GdrUse> judge_gpus(const Facts& facts, const std::function<GdrUse(const PairStates& usable)>& judge) {
  return collect(facts.plan.gpus, [&](const Gpu* gpu) -> GdrUse {
    const auto fault = cuda_fault(facts, *gpu);
    if (fault && fault != Code::gpu_busy && fault != Code::not_observed)
      return {UsesGdr::no, say("CUDA cannot use the GPU ({})", name_of(*fault)), {*fault}};
    const PairStates usable = usable_pairs(facts, *gpu);
    if (usable.empty() || !bound_to_nvidia(facts.node, *gpu))
      return {UsesGdr::unknown, "no GPU and NIC were seen to be usable"};
    return judge(usable);
  });
}

PairStates nearest_pairs(const PairStates& pairs) {
  const auto rank = [](const PairState* pair) { return std::pair(!pair->is_default, pair->distance); };
  const auto best = std::ranges::min(collect(pairs, rank));
  return filter(pairs, [&](const PairState* pair) { return rank(pair) == best; });
}

PairStates best_pairs(const PairStates& pairs) {
  const auto rank = [](const PairState* pair) { return pair->nic->gigabits(); };
  const PairStates nearest = nearest_pairs(pairs);
  const double fastest = std::ranges::max(collect(nearest, rank));
  return filter(nearest, [&](const PairState* pair) { return rank(pair) == fastest; });
}

GdrUse judge_pairs(const PairStates& pairs, const std::function<GdrUse(const PairState&)>& judge) {
  GdrUse use = combine(collect(pairs, [&](const PairState* pair) { return judge(*pair); }), "NIC");
  use.nics = collect(pairs, [](const PairState* pair) { return pair->nic->name; });
  return use;
}

Status note_unless_required(const Facts& facts, std::string_view library) {
  return has(facts.policy.required, library) ? Status::warn : Status::info;
}

std::vector<Code> with_common_codes(std::vector<Code> own) {
  append(own, {Code::env_disables_gdr, Code::front_end_nic, Code::job_without_gdr, Code::not_observed});
  return own;
}

// A measured answer has a check of its own.
void report_consumer(const Facts& facts, std::string_view library, CheckResult& out) {
  const Consumer& consumer = facts.consumer(library);
  if (consumer.basis == Basis::predicted) out.summary = consumer.summary();
  for (const Finding& finding : consumer.findings) out.add(finding);
}

}  // namespace gdr::checks
