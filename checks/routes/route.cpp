#include "checks/routes/route.hpp"

namespace gdr {

const checks::RouteJudge& checks::judge_of(Route route) {
  switch (route) {
    case Route::dmabuf: return dmabuf_judge;
    case Route::peermem: return peermem_judge;
    case Route::data_direct: break;
  }
  return data_direct_judge;
}

Code checks::usual_cause_of_refusal(Operation operation, const CallResult& refusal) {
  return likeliest_cause(operation, refusal.code) == Code::topology_refused ? Code::topology_refused
                                                                            : Code::registration_failed;
}

std::string_view route_label(Route route) { return checks::judge_of(route).label; }

std::optional<Route> route_of(Feature feature) {
  for (const Route route : all_routes) {
    if (checks::judge_of(route).feature == feature) return route;
  }
  return std::nullopt;
}

}  // namespace gdr
