#include "checks/routes/route.hpp"

namespace gdr::checks {
namespace {

void add_closed_pair(const Facts& facts, ClosedRoute& closed, const PairState& pair, Route route) {
  const RouteState& state = pair.routes[route];
  Finding& finding = closed.finding;
  if (closed.pairs.empty() || closed.pairs.back() != &pair) closed.pairs.push_back(&pair);
  add_once(closed.routes, route);
  finding.secondary = finding.secondary && state.is_alternative;
  if (state.proven) finding.confidence = Confidence::proven;
  const Attempt& attempt = facts.trial(pair).routes[route];
  if (!attempt.failed()) return;
  const std::string source = attempt.result.failed() ? attempt.result.call : say("transfer by {}", route_label(route));
  add_once(finding.evidence, Evidence{source, attempt.text()});
}

bool has_open_route(const PairState* pair) {
  return std::ranges::any_of(all_routes, [&](Route route) { return pair->routes[route].open(); });
}

// Where a route breaks that a library picks, and another is open, the library can be told to avoid the broken one.
Strings way_round_for_jobs(const Facts& facts, const ClosedRoute& closed) {
  if (closed.finding.status != Status::fail || closed.finding.code == Code::data_corrupt) return {};
  if (!closed.broke() || !std::ranges::all_of(closed.pairs, has_open_route)) return {};
  Strings steps;
  for (const Route route : closed.routes) {
    const Library* library = library_bound_to(facts, route);
    if (!library) continue;
    steps.push_back(
        say("# Another route works, but {} picks {} and does not fall back. Jobs can set this until it is "
            "fixed, and then depend on that other route:",
            library->title, route_label(route)));
    steps.push_back(held_back(say("export {}", library->opt_out_of(facts, route))));
  }
  return steps;
}

std::string_view open_state_in_words(RouteState::State state) {
  if (state == RouteState::State::works) return "works";
  return state == RouteState::State::registers ? "registers GPU memory" : "is set up";
}

std::string why_not_open(const Facts& facts, const std::vector<RouteState>& states) {
  const auto closed = std::ranges::find_if(states, &RouteState::closed);
  if (closed != states.end()) return say("follows from {}", name_of(closed->causes.front()));
  return facts.live() ? "it could not be tried" : "files do not show whether it is set up";
}

}  // namespace

std::optional<ClosedRoute> closed_by(const Facts& facts, Code cause, Blame blame) {
  std::optional<ClosedRoute> closed;
  for (const PairState& pair : facts.pairs) {
    for (const Route route : all_routes) {
      const RouteState& state = pair.routes[route];
      const bool matters = pair.is_default || (pair.selected && state.broke);
      if (!matters || !has(state.causes, cause)) continue;
      if (!closed || state.status > closed->finding.status) {
        closed = ClosedRoute{
            .finding = {.code = cause, .status = state.status, .confidence = Confidence::suspected, .secondary = true}};
      }
      if (state.status == closed->finding.status) add_closed_pair(facts, *closed, pair, route);
    }
  }
  if (!closed) return std::nullopt;
  for (const PairState* pair : closed->pairs) {
    if (blame != Blame::nics) closed->finding.subjects.emplace_back(pair->gpu->pci);
    if (blame != Blame::gpus) closed->finding.subjects.emplace_back(pair->nic->name);
  }
  closed->finding.fix.alternative = way_round_for_jobs(facts, *closed);
  return closed;
}

void summarise_route(const Facts& facts, Route route, CheckResult& out) {
  std::vector<RouteState> states;
  for (const PairState& pair : facts.pairs) {
    if (pair.is_default && pair.routes[route].offered()) states.push_back(pair.routes[route]);
  }
  const std::vector<RouteState> open = filter(states, [](const RouteState& state) { return state.open(); });
  if (open.empty()) {
    out.skipped = why_not_open(facts, states);
    return;
  }
  const RouteState::State best = std::ranges::max(open, {}, &RouteState::state).state;
  const auto reached = static_cast<std::size_t>(std::ranges::count(open, best, &RouteState::state));
  out.summary = open_state_in_words(best);
  if (reached < states.size()) out.summary += say(" on {} of {} GPU-NIC pairs", reached, states.size());
}

void report_closed_route(const Facts& facts, Code cause, Blame blame, WordClosedRoute word, CheckResult& out) {
  auto closed = closed_by(facts, cause, blame);
  if (!closed) return;
  const std::string reason = word(facts, *closed, closed->finding);
  const auto needs_it = [&](const Consumer& library) { return library.wanted && has(library.causes, cause); };
  const bool harmless = closed->finding.status == Status::info && std::ranges::all_of(closed->pairs, has_open_route) &&
                        std::ranges::none_of(facts.consumers, needs_it);
  out.summary = say("{} ({})", harmless ? "not available, and not needed" : "not available", reason);
  out.add(closed->finding);
}

std::string by_routes(const ClosedRoute& closed) {
  return "by " + join(collect(closed.routes, [](Route route) { return std::string(route_label(route)); }), " and ");
}

}  // namespace gdr::checks
