#include "checks/libraries/route_choice.hpp"

#include "gdr/facts.hpp"

namespace gdr::checks {
namespace {

// Empty where a file that would decide it could not be seen.
std::optional<bool> detects_peer_memory(const Node& node, const RouteRules& rules) {
  if (rules.peer_markers.empty()) return true;
  std::optional<bool> detected = false;
  for (const auto& [path, exists] : node.stack.peer_markers) {
    if (!has(rules.peer_markers, path)) continue;
    if (exists.is(true)) return true;
    if (!exists.known()) detected.reset();
  }
  return detected;
}

bool falls_back(const RouteState& dmabuf, Fallback fallback) {
  const bool export_failed = has(dmabuf.causes, Code::dmabuf_export_unsupported);
  const bool registered = has(dmabuf.causes, Code::transfer_failed) || has(dmabuf.causes, Code::data_corrupt);
  if (fallback == Fallback::after_failed_export) return export_failed;
  return fallback == Fallback::after_refused_registration && !export_failed && !registered;
}

GdrUse routes_unseen() { return {UsesGdr::unknown, "it could not be seen which route is set up"}; }

// The library has passed over dma-buf, and either there is no peer memory or it does not see it.
GdrUse judge_without_route(const PairState& pair, const RouteRules& rules) {
  const RouteState& peermem = pair.routes[Route::peermem];
  if (rules.dmabuf_off && pair.routes[Route::dmabuf].open()) return *rules.dmabuf_off;
  if (peermem.closed())
    return {UsesGdr::no, "this version has no dma-buf, and there is no peer memory", peermem.causes};
  if (!peermem.open()) return routes_unseen();
  const std::string reason = "it does not detect peer memory, the only route that it could use";
  return rules.misses_peer_memory ? no_because(reason, *rules.misses_peer_memory) : GdrUse{UsesGdr::no, reason};
}

GdrUse judge_after_dmabuf(const Facts& facts, const PairState& pair, const RouteRules& rules) {
  const RouteState& dmabuf = pair.routes[Route::dmabuf];
  const RouteState& peermem = pair.routes[Route::peermem];
  if (dmabuf.closed() && peermem.closed())
    return {UsesGdr::no, "there is no route to GPU memory", (peermem.cost < dmabuf.cost ? peermem : dmabuf).causes};
  const auto detected = detects_peer_memory(facts.node, rules);
  if (detected == true && (peermem.open() || peermem.broke))
    return judge_chosen_route(facts, pair, rules, Route::peermem);
  const bool dmabuf_unseen = rules.knows_dmabuf && !rules.dmabuf_off && !dmabuf.closed();
  const bool peermem_ruled_out = peermem.closed() || detected == false;
  return dmabuf_unseen || !peermem_ruled_out ? routes_unseen() : judge_without_route(pair, rules);
}

// An open route is no use on a NIC that fails on host memory.
std::optional<GdrUse> failed_control(const Facts& facts, const PairState& pair) {
  const auto fault = control_fault(facts, facts.trial(pair).host);
  if (!fault || pair.works() || !why_no_transfer(facts, *pair.nic).empty()) return std::nullopt;
  if (fault == Code::memlock_low) return GdrUse{UsesGdr::no, "too little memory may be locked", {*fault}};
  return GdrUse{UsesGdr::unknown, say("{} failed even on host memory", pair.nic->name)};
}

// Where cuMemCreate itself fails, the library may ask it for another kind of memory, or do without it.
std::optional<GdrUse> vmm_out_of_reach(const Facts& facts, const PairState& pair, Route route) {
  const Attempt& attempt = facts.trial(pair).vmm[route];
  const auto use = [](UsesGdr uses_gdr, const std::string& fate, std::vector<Code> causes) {
    return GdrUse{uses_gdr, say("its buffers come from cuMemCreate, and such memory {}", fate), std::move(causes)};
  };
  if (attempt.wrong_bytes > 0) return use(UsesGdr::no, "arrives with wrong bytes", {Code::data_corrupt});
  if (const auto failure = vmm_failure(facts, pair, route)) {
    if (!attempt.failed()) return use(UsesGdr::unknown, say("failed in {}", failure->source), {});
    return use(UsesGdr::no, say("fails by {}", route_label(route)), {Code::vmm_registration_failed});
  }
  const bool interrupted = std::ranges::any_of(facts.trials.interruptions, [&](const Interruption& interruption) {
    return interruption.gpu == pair.gpu->pci && interruption.decides_verdict;
  });
  const bool left_untried = interrupted && pair.works() && attempt.outcome != Outcome::works;
  return left_untried ? std::optional(use(UsesGdr::unknown, "was not seen to move", {})) : std::nullopt;
}

}  // namespace

GdrUse judge_chosen_route(const Facts& facts, const PairState& pair, const RouteRules& rules, Route route) {
  const RouteState& state = pair.routes[route];
  if (state.open()) {
    auto obstacle = failed_control(facts, pair);
    if (!obstacle && rules.uses_vmm) obstacle = vmm_out_of_reach(facts, pair, route);
    return obstacle.value_or(GdrUse{UsesGdr::yes, say("by {}", route_label(route))});
  }
  if (state.closed()) return {UsesGdr::no, say("it picks {}, which fails", route_label(route)), state.causes};
  return {UsesGdr::unknown, say("the state of {} was not seen", route_label(route))};
}

GdrUse judge_route_choice(const Facts& facts, const PairState& pair, const RouteRules& rules) {
  const RouteState& dmabuf = pair.routes[Route::dmabuf];
  const bool picks_dmabuf = rules.knows_dmabuf && !rules.dmabuf_off && (dmabuf.open() || dmabuf.broke);
  if (!picks_dmabuf) return judge_after_dmabuf(facts, pair, rules);
  const bool recovers = dmabuf.broke && falls_back(dmabuf, rules.fallback) && !pair.routes[Route::peermem].closed();
  return judge_chosen_route(facts, pair, rules, recovers ? Route::peermem : Route::dmabuf);
}

}  // namespace gdr::checks
