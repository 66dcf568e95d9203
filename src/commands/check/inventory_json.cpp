#include <set>

#include "checks/gpu/gpu_traits.hpp"
#include "checks/libraries/library_names.hpp"
#include "checks/path/suspicions.hpp"
#include "commands/check/devices.hpp"
#include "commands/check/json.hpp"

namespace gdr {
namespace {

Json counters_json(const Counters& counters) {
  Json values = Json::object();
  for (const auto& [name, counter] : counters) values[name] = counter.latest();
  return values;
}

// The links above the device's own, from the CPU down. Each is named by the switch at its lower end.
Json uplinks_json(const Node& node, const PciFunction& function) {
  Json uplinks = Json::array();
  for (const std::string& address : function.bridges) {
    const PciFunction& bridge = node.function(address);
    if (link_partner(node.pci, bridge)) uplinks.push_back({{"pci", address}, {"link", link_json(bridge.link)}});
  }
  return uplinks;
}

// A copied tree may lack the group of a device that has one.
Json has_iommu_json(const Node& node, const PciFunction& function) {
  if (function.iommu_type.known()) return true;
  return function.iommu_type.absent() && !node.source->may_lack_links ? Json(false) : Json();
}

void add_place(Json& device, const Node& node, const PciFunction& function) {
  device["pci_id"] = function.vendor == 0 ? Json() : Json(say("{:04x}:{:04x}", function.vendor, function.device));
  device["driver"] = or_null(function.driver.optional());
  device["numa_node"] = function.numa;
  device["link"] = link_json(function.link);
  device["iommu"] = or_null(function.iommu_type.optional());
  device["has_iommu"] = has_iommu_json(node, function);
  device["uplinks"] = uplinks_json(node, function);
  device["pcie_errors"] = counters_json(function.errors);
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

// "v2 ipv4" and the like, without the addresses themselves.
Json gid_kinds_json(const Port& port) {
  if (!port.ethernet() || !port.gids.known()) return {};
  Strings kinds;
  for (const Gid& gid : *port.gids) add_once(kinds, say("v{} {}", gid.version, name_of(gid.kind)));
  return kinds;
}

Json port_json(const Port& port) {
  return {{"number", port.number},
          {"state", or_null(port.state.optional())},
          {"link_layer", or_null(port.link_layer)},
          {"rate_gbps", or_null(port.gigabits)},
          {"mtu", or_null(port.mtu)},
          {"gid_kinds", gid_kinds_json(port)},
          {"partition", port.partition_keys.empty() ? Json() : Json(say("{:#06x}", port.partition_keys[0]))},
          {"subnet_manager_lid", or_null(port.subnet_manager)},
          {"counters", counters_json(port.counters)}};
}

Json side_device_json(const Node& node, const Gpu& gpu, const PciFunction& side) {
  return {{"pci", side.address},
          {"distance", or_null(distance(node.function(gpu.pci), side))},
          {"iommu_group", or_null(side.iommu_group.optional())},
          {"gpu_iommu_group", or_null(node.function(gpu.pci).iommu_group.optional())},
          {"refused", data_direct_refused(node, gpu)}};
}

// Empty where it is not known.
std::string stack_name(const RdmaStack& stack) {
  if (!stack.in_tree.empty() && !stack.out_of_tree.empty()) return "mixed";
  if (!stack.ofed) return "";
  return *stack.ofed ? "ofed" : "inbox";
}

// `selection` has the GPUs that are visible, and a report holds no addresses.
void add_setting(Json& settings, const std::string& name, std::string_view value) {
  const bool is_private = is_private_variable(name);
  if (name == "CUDA_VISIBLE_DEVICES" || is_private || is_one_of(name, {"other", "[section]"})) return;
  settings[name] = name.ends_with("_ADDR_RANGE") ? "set" : std::string(trim(value));
}

// By where they are set. Null for a place that was not seen.
Json settings_json(const Node& node) {
  Json places = Json::object();
  places["environment"] = node.process.known() ? Json::object() : Json();
  for (const auto& [name, value] : node.settings.environment) add_setting(places["environment"], name, value);
  for (const auto& [path, lines] : node.settings.files) {
    Json& settings = places[path] = lines.known() || lines.absent() ? Json::object() : Json();
    for (const std::string& line : lines.value_or({})) {
      const auto [name, value] = cut(without_bom(line), '=');
      add_setting(settings, std::string(trim(name)), value);
    }
  }
  return places;
}

Json libraries_json(const Facts& facts) {
  const Node& node = facts.node;
  Json versions{{"cuda", or_null(library_version(node.library(soname::cuda)))},
                {"verbs", or_null(library_version(node.library(soname::verbs)))}};
  for (const Library* library : libraries()) {
    if (!library->name.empty())
      versions[std::string(library->name)] = or_null(library->version ? library->version(facts) : "");
  }
  for (const Consumer& library : facts.consumers) {
    if (!library.plugin.empty()) versions[say("{}_plugin", library.name)] = base_name(library.plugin);
  }
  return versions;
}

}  // namespace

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
              {"vendor", name_of(gpu.vendor)},
              {"vbios", or_null(vbios_of(facts, gpu))},
              {"coherent", is_coherent(facts.node, gpu)},
              {"bar1_bytes", or_null(gpu.bar1_bytes)}};
    add_place(item, facts.node, facts.node.function(gpu.pci));
    if (const PciFunction* side = data_direct_function(facts.node, gpu))
      item["data_direct"] = side_device_json(facts.node, gpu, *side);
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
              {"rail", facts.plan.is_rail(nic)},
              {"physical_function", or_null(nic.physical_function)},
              {"board_id", or_null(nic.board_id)},
              {"firmware", or_null(nic.firmware)},
              {"interfaces", nic.interfaces},
              {"ports", collect(nic.ports, port_json)}};
    add_place(item, facts.node, facts.node.function(nic.pci));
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
                    {"kernel_arguments", platform.command_line_seen ? Json(platform.command_line) : Json()},
                    {"kernel_log_read", node.kernel_log.known()},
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
  report["libraries"] = libraries_json(facts);
  report["settings"] = settings_json(node);
}

}  // namespace gdr
