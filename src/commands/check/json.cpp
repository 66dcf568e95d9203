#include "commands/check/json.hpp"
#include "base/quoting.hpp"
#include "checks/gpu/gpu_traits.hpp"

namespace gdr {
namespace {

Json attempt_json(const Attempt& attempt) {
  Json route = Json::object();
  route["status"] = name_of(attempt.outcome);
  if (!attempt.failed()) return route;
  route["call"] = attempt.result.failed() ? attempt.result.call : "ibv_post_send";
  route["errno"] = attempt.result.is_errno() ? Json(attempt.result.code) : Json();
  route["detail"] = attempt.text();
  if (attempt.result.failed()) return route;
  route["direction"] = or_null(attempt.direction);
  route["wc_status"] = or_null(attempt.wc_status);
  route["vendor_err"] = or_null(attempt.vendor_error);
  route["wrong_bytes"] = attempt.wrong_bytes;
  return route;
}

// Reports have always listed dmabuf and peermem. Another route is listed where the hardware has it.
Json routes_json(const Facts& facts, const PairState& pair, const PerRoute<Attempt>& attempts) {
  Json routes = Json::object();
  for (const Route route : all_routes) {
    const bool listed = route != Route::data_direct || pair.routes[route].offered() ||
                        (pair.selected && data_direct_function(facts.node, *pair.gpu));
    if (listed) routes[std::string(name_of(route))] = attempt_json(attempts[route]);
  }
  return routes;
}

Json bandwidth_json(const Bandwidth& rates) {
  return {{"route", name_of(rates.route)},
          {"to_gpu_gbps", gigabits(rates.to_gpu)},
          {"from_gpu_gbps", gigabits(rates.from_gpu)},
          {"host_gbps", gigabits(rates.host)},
          {"note", "loopback, not line rate"}};
}

Json tried_pair_json(const Facts& facts, const PairState& pair) {
  const PairTrial& trial = facts.trial(pair);
  Json item = planned_pair_json(pair);
  item["routes"] = routes_json(facts, pair, trial.routes);
  if (trial.host.outcome == Outcome::untested) return item;
  item["host_memory"] = attempt_json(trial.host);
  item["vmm"] = routes_json(facts, pair, trial.vmm);
  if (trial.bandwidth) item["bandwidth"] = bandwidth_json(*trial.bandwidth);
  return item;
}

// Empty where all GPUs are in scope.
std::string gpus_narrowed_by(const Facts& facts) {
  if (!facts.policy.gpus.empty()) return "--gpu";
  if (facts.plan.narrowed_by_variable) return "CUDA_VISIBLE_DEVICES";
  return facts.plan.gpus.size() < facts.node.gpus.size() ? "device access" : "";
}

Json selection_json(const Facts& facts) {
  const Plan& plan = facts.plan;
  const bool all_nics = plan.nics.size() == facts.node.nics.size() &&
                        !(plan.devices_withheld && plan.openable.size() < plan.candidates.size());
  return {{"whole_node", plan.gpus.size() == facts.node.gpus.size() && all_nics},
          {"gpus", collect(plan.gpus, [](const Gpu* gpu) { return gpu->pci; })},
          {"gpus_narrowed_by", or_null(gpus_narrowed_by(facts))},
          {"nics", collect(plan.nics, [](const Nic* nic) { return nic->name; })},
          {"all_pairs", facts.policy.all_pairs}};
}

Json policy_json(const Policy& policy) {
  Json json{{"gpu", policy.gpus},
            {"nic", policy.nics},
            {"all_pairs", policy.all_pairs},
            {"allow_busy", policy.allow_busy},
            {"bandwidth", policy.bandwidth},
            {"user", or_null(policy.user)},
            {"scope", policy.node_scope ? "node" : "all"},
            {"require", policy.required},
            {"prove", policy.proved}};
  for (const Library* library : libraries()) {
    if (library->has_file_option) json[say("{}_library", library->name)] = or_null(policy.file_of(library->name));
  }
  json.update({{"like", or_null(policy.like)},
               {"expect_gpus", or_null(policy.expect_gpus)},
               {"expect_nics", or_null(policy.expect_nics)},
               {"expect_rails", or_null(policy.expect_rails)},
               {"expect_rate", or_null(policy.expect_rate)},
               {"expect_bandwidth", or_null(policy.expect_bandwidth)},
               {"ignore", names_json(policy.ignored)},
               {"fail", names_json(policy.escalated)},
               {"fail_on", name_of(policy.fail_on)},
               {"timeout", policy.timeout}});
  return json;
}

Json library_run_json(const LibraryRun& run) {
  return {{"gpu", run.gpu},          {"uses_gdr", name_of(run.uses_gdr)}, {"network", or_null(run.network)},
          {"nic", or_null(run.nic)}, {"protocol", or_null(run.protocol)}, {"error", or_null(run.error)}};
}

Json consumers_json(const std::vector<Consumer>& libraries) {
  Json consumers = Json::object();
  for (const Consumer& library : libraries) {
    Json item{{"uses_gdr", name_of(library.uses_gdr)},
              {"reason", library.reason},
              {"basis", name_of(library.basis)},
              {"version", or_null(library.version)},
              {"nics", library.nics}};
    if (!library.plugin.empty()) item["plugin"] = library.plugin;
    if (!library.why_not_run.empty()) item["why_not_run"] = library.why_not_run;
    if (!library.runs.empty()) item["runs"] = collect(library.runs, library_run_json);
    consumers[std::string(library.name)] = std::move(item);
  }
  return consumers;
}

Json location_json(const Location& location) {
  Json json{{"nic", or_null(location.nic.device)}, {"interface", or_null(location.interface)},
            {"slot", or_null(location.slot)},      {"slot_is_empty", location.slot_is_empty},
            {"pci", or_null(location.pci)},        {"port_guid", or_null(location.port_guid)},
            {"mac", or_null(location.mac)}};
  if (!location.nic.host.empty()) json["host"] = location.nic.host;
  return json;
}

}  // namespace

Json planned_pair_json(const Pair& pair) {
  Json item = Json::object();
  item["gpu"] = pair.gpu->pci;
  item["nic"] = pair.nic->name;
  item["distance"] = or_null(pair.distance);
  item["selected"] = pair.selected;
  return item;
}

Json finding_json(const Finding& finding) {
  const auto evidence_json = [](const Evidence& evidence) {
    return Json{{"source", evidence.source}, {"value", evidence.value}};
  };
  // Steps get pasted into shells, where a line break in outside text would end a comment.
  Json fix{{"steps", collect(finding.fix.steps, printable)}, {"reboot", finding.fix.reboot}};
  if (!finding.fix.alternative.empty()) fix["alternative"] = collect(finding.fix.alternative, printable);
  Json json{{"code", name_of(finding.code)},
            {"check", finding.check},
            {"status", name_of(finding.status)},
            {"scope", name_of(finding.scope)},
            {"confidence", name_of(finding.confidence)},
            {"subjects", finding.subjects.texts()}};
  if (!finding.locations.empty()) {
    json["where"] = or_null(where_in_one_line(finding));
    json["locations"] = collect(finding.locations, location_json);
  }
  json["message"] = finding.message;
  json["evidence"] = collect(finding.evidence, evidence_json);
  json["fix"] = std::move(fix);
  return json;
}

std::string report_json(const Report& report, const Style& style) {
  const Facts& facts = *report.facts;
  const Finding* root = report.root_cause();
  Json json{{"schema", "gdr-doctor.report/1"},
            {"tool_version", tool_version()},
            {"host", or_null(facts.node.platform.host)},
            {"time", report.time},
            {"source", report.source},
            {"selection", selection_json(facts)},
            {"policy", policy_json(facts.policy)},
            {"verdict", name_of(report.verdict)},
            {"root_cause", root ? Json(name_of(root->code)) : Json()},
            {"summary", report.summary}};
  json["checks"] = collect(report.checks, [](const CheckReport& line) {
    Json item{{"id", line.check->id}, {"status", name_of(line.status)}};
    if (line.status == Status::skip) item["reason"] = line.summary;
    return item;
  });
  json["findings"] = collect(report.findings, finding_json);
  if (report.source == "files")
    json["files"] = {{"notes", collect(report.notes, printable)}, {"ask_for", report.ask_for}};
  add_inventory(json, facts);
  json["gpus"] = gpus_json(facts);
  json["nics"] = nics_json(facts);
  json["consumers"] = consumers_json(facts.consumers);
  json["failed_calls"] = collect(facts.trials.failed_calls, [](const CallResult& result) {
    return Json{{"call", result.call}, {"result", result.text()}};
  });
  // Last, because an object copies its members each time that it grows.
  Json& pairs = json["pairs"] = Json::array();
  for (const PairState& pair : facts.pairs) pairs.push_back(tried_pair_json(facts, pair));
  return dump(json, style.pretty);
}

}  // namespace gdr
