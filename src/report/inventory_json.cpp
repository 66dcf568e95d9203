#include <set>

#include "gdr/model/library_names.hpp"
#include "report/json.hpp"

namespace gdr {
namespace {

void add_place(Json& device, const PciFunction& function) {
  device["pci_id"] = function.vendor == 0 ? Json() : Json(say("{:04x}:{:04x}", function.vendor, function.device));
  device["driver"] = or_null(function.driver.optional());
  device["numa_node"] = function.numa;
  device["link"] = link_json(function.link);
  device["iommu"] = or_null(function.iommu_type.optional());
}

Json result_json(const std::optional<CallResult>& result) { return result ? Json(result->text()) : Json(); }

Json probe_json(const GpuTrial& trial) {
  return {{"context", trial.cuda.context},
          {"allocation", trial.cuda.allocated},
          {"dmabuf_export", result_json(trial.dmabuf_export)},
          {"vmm_allocation", result_json(trial.vmm_allocation)},
          {"vmm_export", result_json(trial.vmm_export)},
          {"rdma_supported", or_null(trial.cuda.rdma_supported)},
          {"dmabuf_supported", or_null(trial.cuda.dmabuf_supported)},
          {"processes", or_null(trial.state.processes)},
          {"mig", trial.state.mig}};
}

Json port_json(const Port& port) {
  return {{"number", port.number},
          {"state", or_null(port.state.optional())},
          {"link_layer", or_null(port.link_layer)},
          {"rate_gbps", or_null(port.gigabits)}};
}

std::string stack_name(const RdmaStack& stack) {
  if (!stack.in_tree.empty() && !stack.out_of_tree.empty()) return "mixed";
  return !stack.ofed ? "" : *stack.ofed ? "ofed" : "inbox";
}

}  // namespace

std::string dump(const Json& value, bool pretty) {
  return value.dump(pretty ? 2 : -1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json link_json(const Link& link) {
  return link.width == 0 ? Json() : Json{{"speed_gts", link.speed / 10.0}, {"width", link.width}};
}

Json gpus_json(const Facts& facts) {
  Json gpus = Json::array();
  for (const Gpu& gpu : facts.node.gpus) {
    const auto& indexed = facts.plan.indexed_gpus;
    const auto index = std::ranges::find(indexed, &gpu);
    Json item{{"pci", gpu.pci},
              {"name", or_null(gpu.name)},
              {"index", index == indexed.end() ? Json() : Json(index - indexed.begin())},
              {"uuid", or_null(gpu.uuid)},
              {"bar1_bytes", or_null(gpu.bar1_bytes)}};
    add_place(item, facts.node.function(gpu.pci));
    item["probe"] = facts.trials.gpus.contains(gpu.pci) ? probe_json(facts.trials.gpu(gpu.pci)) : Json();
    gpus.push_back(std::move(item));
  }
  return gpus;
}

Json nics_json(const Facts& facts) {
  Json nics = Json::array();
  for (const Nic& nic : facts.node.nics) {
    Json item{{"name", nic.name},
              {"pci", or_null(nic.pci)},
              {"model", or_null(nic.product)},
              {"firmware", or_null(nic.firmware)},
              {"interfaces", nic.interfaces},
              {"ports", collect(nic.ports, port_json)}};
    add_place(item, facts.node.function(nic.pci));
    nics.push_back(std::move(item));
  }
  return nics;
}

void add_inventory(Json& report, const Facts& facts) {
  const Node& node = facts.node;
  const Platform& platform = node.platform;
  std::set<int> numa_nodes;
  for (const auto& [address, function] : node.pci) {
    if (function.numa >= 0) numa_nodes.insert(function.numa);
  }
  report["node"] = {{"kernel", or_null(platform.kernel)},
                    {"architecture", or_null(platform.architecture)},
                    {"distribution", or_null(platform.distribution)},
                    {"product", or_null(platform.product)},
                    {"virtual_machine", platform.virtual_machine},
                    {"container", platform.container},
                    {"numa_nodes", numa_nodes}};
  const ModuleFile on_disk = node.module("nvidia").file.value_or({});
  report["driver"] = {{"version", or_null(node.driver.version)},
                      {"flavour", or_null(node.driver.flavour.optional())},
                      {"version_on_disk", or_null(on_disk.version)},
                      {"flavour_on_disk", or_null(node.driver.flavour_on_disk)},
                      {"license_on_disk", or_null(on_disk.license)}};
  report["rdma"] = {{"stack", or_null(stack_name(node.stack))},
                    {"ofed_version", or_null(node.stack.ofed_version)},
                    {"peer_memory_api", or_null(node.stack.peer_api.optional())},
                    {"dmabuf_import", or_null(node.stack.dmabuf_import.optional())}};
  for (const auto& [name, module] : node.modules) report["modules"][name] = module.state();
  report["libraries"] = {{"cuda", or_null(library_version(node.library(soname::cuda)))},
                         {"verbs", or_null(library_version(node.library(soname::verbs)))},
                         {"nccl", or_null(facts.nccl_version())},
                         {"gdrcopy", or_null(library_version(node.library(soname::gdrcopy)))}};
}

}  // namespace gdr
