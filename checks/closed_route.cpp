#include "checks/closed_route.hpp"

namespace gdr::checks {
namespace {

void add_pair(const Facts& facts, ClosedRoute& closed, const PairState& pair, Route route) {
  const RouteState& state = pair.routes[route];
  Finding& finding = closed.finding;
  if (closed.pairs.empty() || closed.pairs.back() != &pair) closed.pairs.push_back(&pair);
  add_once(closed.routes, route);
  finding.secondary = finding.secondary && state.is_alternative;
  if (state.proven) finding.confidence = Confidence::proven;
  const Attempt& attempt = facts.trial(pair).routes[route];
  if (!attempt.failed()) return;
  const bool moved = attempt.registered && !attempt.result.failed();
  add_once(finding.evidence,
           Evidence{moved ? say("RDMA write by {}", name_of(route)) : attempt.result.call, attempt.text()});
}

}  // namespace

std::optional<ClosedRoute> closed_by(const Facts& facts, Code cause, Blame blame) {
  std::optional<ClosedRoute> closed;
  for (const PairState& pair : facts.pairs) {
    for (const Route route : both_routes) {
      const RouteState& state = pair.routes[route];
      if (!has(state.causes, cause) || !(pair.is_default || (pair.selected && state.broke))) continue;
      if (!closed || state.status > closed->finding.status) {
        closed = {
            .finding = {.code = cause, .status = state.status, .confidence = Confidence::suspected, .secondary = true}};
      }
      if (state.status == closed->finding.status) add_pair(facts, *closed, pair, route);
    }
  }
  if (!closed) return std::nullopt;
  for (const PairState* pair : closed->pairs) {
    if (blame != Blame::nics) add_once(closed->finding.subjects, pair->gpu->pci);
    if (blame != Blame::gpus) add_once(closed->finding.subjects, pair->nic->name);
  }
  return closed;
}

std::string route_summary(const Facts& facts, Route route) {
  using State = RouteState::State;
  std::optional<State> least;
  for (const PairState& pair : facts.pairs) {
    if (!pair.is_default) continue;
    if (!pair.routes[route].open()) return "";
    least = std::min(least.value_or(State::works), pair.routes[route].state);
  }
  return !least ? "" : least == State::works ? "works" : least == State::registers ? "registers" : "is set up";
}

Strings dmabuf_way_round(const ClosedRoute& closed) {
  const auto other_open = [](const PairState* pair) { return pair->routes[Route::peermem].open(); };
  if (closed.finding.status != Status::fail || !closed.pairs[0]->routes[Route::dmabuf].broke ||
      !std::ranges::all_of(closed.pairs, other_open))
    return {};
  return {"# Peer memory works, but NCCL picks dma-buf and does not fall back. Until this is mended:",
          "echo NCCL_DMABUF_ENABLE=0 | sudo tee -a /etc/nccl.conf"};
}

}  // namespace gdr::checks
