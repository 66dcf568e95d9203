#include "fleet/parse_report.hpp"
#include "gdr/base/timestamps.hpp"

#include <nlohmann/json.hpp>
#include <set>

namespace gdr {
namespace {

using nlohmann::json;

// Null where it is missing: the inventory is optional, and grows.
const json& member(const json& object, const char* name) {
  static const json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}
std::string text_of(const json& object, const char* name) { return text_of(member(object, name)); }

std::string distinct(const Strings& values) {
  std::set<std::string> unique(values.begin(), values.end());
  unique.erase("");
  return join({unique.begin(), unique.end()}, ", ");
}

void add_nic_facts(const json& nics, NodeReport::Profile& profile) {
  std::map<std::string, Strings> lists;
  std::size_t active = 0;
  for (const json& nic : nics) {
    const std::string model = text_of(nic, "model");
    lists[std::string(trim("firmware " + model))].push_back(text_of(nic, "firmware"));
    lists[std::string(trim("PCIe width " + model))].push_back(text_of(member(nic, "link"), "width"));
    lists["iommu"].push_back(text_of(nic, "iommu"));
    for (const json& port : member(nic, "ports")) {
      active += member(port, "state") == "ACTIVE" ? 1U : 0U;
      if (member(port, "rate_gbps").is_number())
        lists["port rates"].push_back(say("{:g} Gb/s", port["rate_gbps"].get<double>()));
    }
  }
  for (const auto& [fact, values] : lists) profile[fact] = distinct(values);
  profile["nics"] = std::to_string(nics.size());
  profile["active ports"] = std::to_string(active);
}

NodeReport::Profile profile_of(const json& report) {
  const json &node = member(report, "node"), &driver = member(report, "driver"), &rdma = member(report, "rdma"),
             &gpus = member(report, "gpus");
  const auto of_gpus = [&](const char* name) {
    return distinct(collect(gpus, [&](const json& gpu) { return text_of(gpu, name); }));
  };
  NodeReport::Profile profile{
      {"hardware", text_of(node, "product") + ": " + of_gpus("name")},
      {"kernel", text_of(node, "kernel")},
      {"driver", text_of(driver, "version")},
      {"driver flavour", text_of(driver, "flavour")},
      {"rdma stack", std::string(trim(text_of(rdma, "stack") + " " + text_of(rdma, "ofed_version")))},
      {"gpus", std::to_string(gpus.size())},
      {"bar1 bytes", of_gpus("bar1_bytes")}};
  // nvidia_uvm comes and goes with CUDA, and the others show as devices or as the stack.
  for (const char* name : {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem", "gdrdrv"}) {
    const std::string state = text_of(member(report, "modules"), name);
    if (!is_one_of(state, {"", "unknown"}))
      profile[name] = is_one_of(state, {"loaded", "built-in"}) ? "loaded" : "not loaded";
  }
  add_nic_facts(member(report, "nics"), profile);
  std::erase_if(profile, [](const auto& fact) { return fact.second.empty(); });
  return profile;
}

NodeReport::Outcome outcome_of(const json& report) {
  const auto verdict = from_name<Verdict>(text_of(report, "verdict"));
  if (!verdict) throw std::invalid_argument("has no verdict");
  NodeReport::Outcome outcome{*verdict, text_of(report, "root_cause"), text_of(report, "summary")};
  outcome.partial = member(member(report, "selection"), "whole_node") == false;
  for (const json& finding : member(report, "findings")) {
    const std::string code = text_of(finding, "code"), status = text_of(finding, "status");
    if (status == "warn") add_once(outcome.warnings, code);
    if (code == outcome.root_cause && is_one_of(status, {"fail", "unknown"}) && outcome.fix.empty()) {
      outcome.fix = collect(member(member(finding, "fix"), "steps"), [](const json& step) { return text_of(step); });
    }
  }
  return outcome;
}

}  // namespace

ParsedReport parse_report(std::string_view text) {
  const json report = json::parse(text, nullptr, false);
  if (report.is_discarded()) throw std::invalid_argument("is not valid JSON");
  const std::string schema = text_of(report, "schema");
  if (schema.starts_with("gdr-doctor.capture/"))
    throw std::invalid_argument("is a capture; gdr-doctor --from FILE --json makes a report of it");
  if (schema != "gdr-doctor.report/1")
    throw std::invalid_argument(schema.starts_with("gdr-doctor.report/") ? "has a later format; update gdr-doctor"
                                                                         : "is not a gdr-doctor report");
  const auto time = parse_time(text_of(report, "time"));
  if (!time) throw std::invalid_argument("has no valid time");
  return {text_of(report, "host"), *time, outcome_of(report), profile_of(report)};
}

}  // namespace gdr
