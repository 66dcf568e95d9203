#pragma once

#include "checks/advice.hpp"
#include "checks/logs/meanings.hpp"
#include "gdr/check.hpp"

// The table of routes. Each route has one file, which says what closes it, what fixing that costs, and how it is
// worded. judge_pair.cpp holds the few rules between routes.
namespace gdr::checks {

struct Obstacle {
  Code code;
  RepairCost cost;
};

// Whether a route is set up on one pair.
struct RouteSetup {
  std::vector<Obstacle> obstacles;
  bool proven = false;        // a failed call confirms the obstacles
  bool modules_seen = false;  // files show all that the route needs
};

// Whether a route will be open after the next boot.
struct BootOutlook {
  enum class Chance { closed, doubtful, open };

  Chance chance = Chance::closed;
  // These are set where the route is open now and may not be then.
  std::string reason;  // a clause, such as "the driver on disk is the proprietary one"
  Evidence evidence;
  Strings steps;
};

struct RouteJudge {
  std::string_view label;
  int errno_of_full_bar1 = 0;
  bool counts_against_memlock = false;

  bool (*is_offered)(const Facts& facts, const Pair& pair) = [](const Facts&, const Pair&) { return true; };
  RouteSetup (*examine)(const Facts& facts, const Pair& pair) = [](const Facts&, const Pair&) { return RouteSetup{}; };
  // What it means when GPU memory does not register on a route that is set up.
  Code (*cause_of_refusal)(const CallResult& refusal);
  BootOutlook (*after_boot)(const Facts& facts, const PairState& pair);
};

extern const RouteJudge dmabuf_judge;
extern const RouteJudge peermem_judge;
extern const RouteJudge data_direct_judge;
const RouteJudge& judge_of(Route route);

// On a route that is set up, an errno proves no more than that the GPU driver refused the pair.
Code usual_cause_of_refusal(Operation operation, const CallResult& refusal);

// A library that picks this route and does not fall back, or null.
const Library* library_bound_to(const Facts& facts, Route route);

// GPU memory did not register, and that says something of the route: the NIC takes host memory.
bool was_refused(const Facts& facts, const Pair& pair, Route route);
// The state, the causes and the weight of each route on this pair.
PairState judge_pair(const Facts& facts, const Pair& pair);

// The GPU's BAR1 window has no room, by NVML's figure or else by the errors of all routes.
bool bar1_is_full(const Facts& facts, const Pair& pair);

// The pairs on which one cause closes a route, where that weighs most.
struct ClosedRoute {
  // With its status, the failed calls and any way round; the check adds the words. A subject may repeat until then.
  Finding finding;
  std::vector<const PairState*> pairs;
  std::vector<Route> routes;

  const Gpu& first_gpu() const { return *pairs.front()->gpu; }
  const Nic& first_nic() const { return *pairs.front()->nic; }
  bool broke() const { return pairs.front()->routes[routes.front()].broke; }
};

enum class Blame { gpus, nics, both };
std::optional<ClosedRoute> closed_by(const Facts& facts, Code cause, Blame blame);

// Sets the check's summary to how far the route gets on the default pairs, such as "works on 7 of 8 pairs". Where it
// gets nowhere, the check is skipped instead, unless it then adds a finding.
void summarise_route(const Facts& facts, Route route, CheckResult& out);
// Adds the words to a closed route's finding. Returns the reason in a few words, for the check's summary.
using WordClosedRoute = std::string (*)(const Facts& facts, const ClosedRoute& closed, Finding& finding);
// Where the cause closes a route, adds its finding and sets the summary, which also says if that is harmless.
void report_closed_route(const Facts& facts, Code cause, Blame blame, WordClosedRoute word, CheckResult& out);
// "by dma-buf and peer memory"
std::string by_routes(const ClosedRoute& closed);

}  // namespace gdr::checks
