#include <set>

#include "base/json.hpp"
#include "commands/fleet/fleet.hpp"

namespace gdr {
namespace {

Json affected_devices_json(const FleetSummary::Affected& affected) {
  Json devices = Json::array();
  for (const auto& [subjects, hosts] : affected.hosts_by_subjects) {
    if (!subjects.empty()) devices.push_back({{"hosts", hosts}, {"subjects", subjects}});
  }
  return devices;
}

Json group_json(const FleetSummary::Group& group) {
  Json item{{"verdict", name_of(group.verdict)},   {"root_cause", or_null(group.root_cause)}, {"hosts", group.hosts},
            {"hostlist", fold_hosts(group.hosts)}, {"devices", affected_devices_json(group)}, {"fix", group.fix.steps},
            {"reboot", group.needs_reboot},        {"fixes_differ", group.fixes_differ}};
  if (group.uses_gdr) item["uses_gdr"] = name_of(*group.uses_gdr);
  return item;
}

Json outlier_json(const FleetSummary::Outlier& outlier) {
  return {{"hosts", outlier.hosts}, {"fact", outlier.fact},         {"subject", or_null(outlier.subject)},
          {"value", outlier.value}, {"majority", outlier.majority}, {"less", outlier.is_less}};
}

Json namesake_json(const FleetSummary::Member& node) {
  return {{"host", node.host},
          {"source", std::string(node.source)},
          {"line", node.line},
          {"verdict", name_of(node.outcome->verdict)}};
}

Json problem_json(const ReadProblem& problem) {
  return {{"source", problem.source}, {"host", or_null(problem.host)}, {"reason", problem.reason}};
}

}  // namespace

std::string fleet_json(const FleetSummary& summary, const Style& style) {
  Json warnings = Json::array();
  for (const auto& [code, affected] : summary.warnings)
    warnings.push_back({{"code", code}, {"hosts", affected.hosts}, {"devices", affected_devices_json(affected)}});
  std::set<std::string> unreadable;
  for (const ReadProblem& problem : summary.unreadable) unreadable.insert(problem.source);
  Json all{{"schema", fleet_schema},
           {"nodes", summary.nodes.size()},
           {"groups", collect(summary.groups, group_json)},
           {"warnings", std::move(warnings)},
           {"outliers", collect(summary.outliers, outlier_json)},
           {"missing", summary.missing},
           {"stale", summary.stale},
           {"partial", summary.partial},
           {"namesakes", collect(summary.namesakes, namesake_json)},
           {"unreadable", unreadable},
           {"problems", collect(summary.unreadable, problem_json)}};
  if (summary.job_gpus > 0) all["job_gpus"] = {{"all", summary.job_gpus}, {"with_gdr", summary.job_gpus_with_gdr}};
  return dump(all, style.pretty);
}

}  // namespace gdr
