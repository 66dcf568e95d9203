#include "checks/routes/route.hpp"

namespace gdr {

const checks::RouteJudge& checks::judge_of(Route route) {
  static constexpr PerRoute<const RouteJudge*> judges{{&dmabuf_judge, &peermem_judge, &data_direct_judge}};
  return *judges[route];
}

Code checks::usual_cause_of_refusal(Operation operation, const CallResult& refusal) {
  return likeliest_cause(operation, refusal.code) == Code::topology_refused ? Code::topology_refused
                                                                            : Code::registration_failed;
}

std::string_view route_label(Route route) { return checks::judge_of(route).label; }

const Library* checks::library_bound_to(const Facts& facts, Route route) {
  for (const Library* library : libraries()) {
    if (library->opt_out_of && !library->opt_out_of(facts, route).empty()) return library;
  }
  return nullptr;
}

}  // namespace gdr
