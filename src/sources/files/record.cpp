// Puts what the files show as the answers that a node would have given. All else stays "not captured".
#include <linux/pci_regs.h>

#include <ctime>

#include "base/errors.hpp"
#include "base/timestamps.hpp"
#include "checks/host/partial_sight.hpp"
#include "checks/path/pci_config.hpp"
#include "gdr/reader.hpp"
#include "sources/files/bus.hpp"
#include "sources/files/outputs/output.hpp"
#include "sources/files/ticket.hpp"

namespace gdr {
namespace files {
namespace {

// The smallest config space that has this ACS control, or no ACS at all.
std::string config_with_acs(const Stated& control) {
  constexpr int express_at = 0x40;
  std::map<int, std::uint32_t> dwords{
      {PCI_COMMAND, PCI_STATUS_CAP_LIST << 16}, {PCI_CAPABILITY_LIST, express_at}, {express_at, PCI_CAP_ID_EXP}};
  if (!control.is(none)) {
    dwords[PCI_CFG_SPACE_SIZE] = PCI_EXT_CAP_ID_ACS;
    dwords[PCI_CFG_SPACE_SIZE + 4] = static_cast<std::uint32_t>(control.hex()) << 16;
  }
  return excerpt_config([&](int offset) { return std::optional(dwords[offset]); });
}

class Recorder {
 public:
  explicit Recorder(Shown& shown) : shown_(shown) {}

  Ticket run() {
    identify_functions(shown_);
    if (std::max(nvidia_gpus(shown_).size(), shown_.matrix.gpus.size()) > limits::ticket_gpus)
      throw Refusal(Exit::bad_input, say("the files list more than the limit of {} GPUs", limits::ticket_gpus));
    folders_ = place_functions(shown_);
    const JoinedDevices joined = join_devices(shown_, folders_);
    record_platform();
    record_bus();
    record_slots();
    record_devices(joined);
    record_distances(joined);
    record_modules();
    answer(Kind::kernel_log, std::string(kernel_log_path), shown_.log.excerpt.text(), shown_.log.first_line);
    ticket_.log_places = shown_.log.places;
    ticket_.recording.source = &ticket_files;
    ticket_.recording.time = format_time(std::time(nullptr));
    ticket_.notes = shown_.notes;
    ticket_.names_are_guessed = joined.by_guess;
    return std::move(ticket_);
  }

 private:
  void answer(Kind kind, const std::string& key, const Answer& value, const Stated& at) {
    if (!at) return;
    ticket_.recording.answers.try_emplace({kind, key}, value);
    ticket_.places.try_emplace(key, at.place);
  }
  void file(const std::string& path, const Stated& stated) { answer(Kind::file, path, stated.value, stated); }
  void listing(const std::string& path, Strings names, bool is_whole, const Stated& at) {
    if (!is_whole) names.push_back(and_maybe_more);
    answer(Kind::list, path, join(names, "\n"), at);
  }

  void record_platform() {
    Strings driven;
    Stated first_driven;
    for (const auto& [path, copy] : shown_.copies) {
      file(path, copy);
      if (!path.ends_with("/information")) continue;
      driven.emplace_back(base_name(path.substr(0, path.rfind('/'))));
      fill(first_driven, copy);
    }
    listing("/proc/driver/nvidia/gpus", driven, true, first_driven);
    file("/proc/sys/kernel/hostname", shown_.host);
    file("/proc/cpuinfo", derived(sign_of_hypervisor(shown_, folders_), "flags : hypervisor"));
    answer(Kind::symbols, "/proc/kallsyms", shown_.symbols.value, shown_.symbols);
  }

  void record_bus() {
    Strings addresses;
    Stated start = shown_.whole_bus;
    for (auto [address, function] : shown_.functions) {
      // In a tree with names, what is not known as a GPU or a NIC is neither.
      if (function.name && function.vendor.hex() != vendor_amd)
        fill(function.pci_class, derived(function.name, "ff00"));
      addresses.push_back(address);
      fill(start, function.listed);
      record_function(address, function);
    }
    listing("/sys/bus/pci/devices", addresses, static_cast<bool>(shown_.whole_bus), start);
  }

  void record_slots() {
    Strings names;
    Stated first;
    for (const auto& [address, function] : shown_.functions) {
      if (!function.slot) continue;
      add_once(names, function.slot.value);
      fill(first, function.slot);
      file(say("/sys/bus/pci/slots/{}/address", function.slot.value), derived(function.slot, pci_slot(address)));
    }
    listing("/sys/bus/pci/slots", names, true, first);
  }

  void record_function(const std::string& address, const ShownFunction& function) {
    const std::string folder = pci_folder(address);
    if (folders_.contains(address)) answer(Kind::path, folder, folders_.at(address), function.listed);
    ticket_.places.try_emplace(folder, function.listed.place);
    file(folder + "/vendor", function.vendor);
    file(folder + "/device", function.device);
    file(folder + "/numa_node", function.numa_node);
    for (const auto& [name, stated] : function.other_files) file(say("{}/{}", folder, name), stated);
    file(folder + "/class", derived(function.pci_class, function.pci_class.value + "00"));
    const Answer driver =
        function.driver.is(none) ? Answer(Gap::absent) : Answer("/sys/bus/pci/drivers/" + function.driver.value);
    answer(Kind::path, folder + "/driver", driver, function.driver);
    if (function.iommu_group) file(folder + "/iommu_group/type", shown_.log.iommu_default);
    if (function.all_ones)
      answer(Kind::pci_config, folder + "/config", excerpt_config([](int /*offset*/) { return std::optional(~0U); }),
             function.all_ones);
    if (function.acs_control)
      answer(Kind::pci_config, folder + "/config", config_with_acs(function.acs_control), function.acs_control);
    record_name(function);
  }

  void record_name(const ShownFunction& function) {
    const int vendor = function.vendor.hex();
    const int device = function.device.hex();
    if (!has(std::array{0x02, 0x03, 0x0c, 0x12}, function.pci_class.hex() >> 8)) return;
    std::string name = model_in_name(function);
    if (name.empty() && device != 0) name = pci_device_name(vendor, device);
    if (name.empty() && device == 0) name = is_nvidia_gpu(function) ? "NVIDIA GPU" : "RDMA device";
    if (!name.empty()) answer(Kind::pci_name, say("{:04x}:{:04x}", vendor, device), name, function.vendor);
  }

  void record_devices(const JoinedDevices& joined) {
    Strings names;
    Stated start = shown_.whole_device_list;
    for (const auto& [name, device] : shown_.devices) {
      names.push_back(name);
      fill(start, device.listed);
      record_device(name, device);
    }
    if (names.empty() && joined.is_whole && shown_.whole_bus) {
      answer(Kind::list, "/sys/class/infiniband", Gap::absent, shown_.whole_bus);
    } else {
      listing("/sys/class/infiniband", names, joined.is_whole, start);
    }
    listing("/sys/class/infiniband_verbs", {}, true, shown_.verbs_work);
  }

  void record_device(const std::string& name, const ShownDevice& device) {
    const std::string folder = nic_folder(name);
    answer(Kind::path, folder, say("{}/infiniband/{}", pci_folder(device.pci.value), name), device.pci);
    ticket_.places.try_emplace(folder, device.listed.place);
    file(folder + "/fw_ver", device.fw_ver);
    file(folder + "/board_id", device.board_id);
    // Without its card, the model is all that tells rails from other NICs.
    if (!shown_.functions.contains(device.pci.value))
      file(folder + "/board_id", derived(device.pci_device, say("MT{}", device.pci_device.hex())));
    Strings numbers;
    for (const auto& [number, port] : device.ports) {
      numbers.push_back(std::to_string(number));
      record_port(say("{}/ports/{}", folder, number), port);
    }
    if (!numbers.empty()) listing(folder + "/ports", numbers, true, device.listed);
  }

  void record_port(const std::string& folder, const ShownPort& port) {
    file(folder + "/state", port.state);
    file(folder + "/phys_state", port.phys_state);
    file(folder + "/link_layer", port.link_layer);
    file(folder + "/rate", port.rate);
    answer(Kind::counter, folder + "/sm_lid", port.sm_lid.value, port.sm_lid);
    Strings indices;
    for (const auto& [index, gid] : port.gids) {
      const auto [address, type] = cut(gid.value, ' ');
      indices.push_back(std::to_string(index));
      file(say("{}/gids/{}", folder, index), derived(gid, address));
      file(say("{}/gid_attrs/types/{}", folder, index), derived(gid, type));
    }
    if (port.link_layer.is("InfiniBand")) file(folder + "/gids/0", port.gid_of_guid);
    if (!indices.empty()) listing(folder + "/gids", indices, true, port.gids.begin()->second);
  }

  void record_distances(const JoinedDevices& joined) {
    ShownMatrix& matrix = shown_.matrix;
    std::map<std::string, Fields> by_function;
    for (std::size_t i = 0; i < joined.matrix_gpus.size(); ++i) {
      const std::string& gpu = joined.matrix_gpus[i];
      for (const auto& [name, word] : matrix.distances[matrix.gpus[i]]) {
        const std::string& nic = shown_.devices.at(name).pci.value;
        if (nic.empty()) continue;
        by_function[gpu].set(nic, word);
        by_function[nic].set(gpu, word);
        ticket_.places.try_emplace(say("{} x {}", gpu, name), matrix.places.at(matrix.gpus[i]));
      }
    }
    for (const auto& [address, distances] : by_function)
      answer(Kind::file, pci_folder(address) + stated_distances_file, distances.encode(), matrix.start);
  }

  void record_modules() {
    Strings loaded;
    Stated start = shown_.whole_module_list;
    for (const auto& [name, module] : shown_.modules) {
      const std::string folder = "/sys/module/" + name;
      const bool is_loaded = module.loaded.is("loaded");
      fill(start, module.loaded);
      answer(Kind::path, folder, is_loaded ? Answer(folder) : Answer(Gap::absent), module.loaded);
      if (!is_loaded) continue;
      loaded.push_back(name);
      file(folder + "/taint", module.taint);
      answer(Kind::list, folder + "/holders", module.holders.value, module.holders);
    }
    listing("/sys/module", loaded, static_cast<bool>(shown_.whole_module_list), start);
    // ib_uverbs cannot be built in where the RDMA core is a module.
    if (has(loaded, "ib_core") && !has(loaded, "ib_uverbs"))
      answer(Kind::list, "/sys/class/infiniband_verbs", Gap::absent, shown_.modules["ib_uverbs"].loaded);
  }

  Shown& shown_;
  Folders folders_;
  Ticket ticket_;
};

// The log names the driver that was loaded last, which may have been unloaded since.
void take_banner_from_log(Shown& shown) {
  const auto is_bound = [](const auto& entry) { return entry.second.driver.is("nvidia"); };
  const bool is_listed = shown.modules.contains("nvidia") && shown.modules.at("nvidia").loaded.is("loaded");
  if (shown.driver_version || !(is_listed || std::ranges::any_of(shown.functions, is_bound))) return;
  take_copy(shown, "/proc/driver/nvidia/version", shown.log.driver_banner, {});
}

}  // namespace
}  // namespace files

constexpr Source ticket_files{.name = "files"};

Ticket make_ticket(files::Shown shown) {
  files::take_banner_from_log(shown);
  Ticket ticket = files::Recorder(shown).run();
  if (shown.contradictions.empty()) return ticket;
  throw Refusal(Exit::bad_input,
                say("these files are not of one node at one time: {}. Judge them one by one, or compare "
                    "them with gdr-doctor diff",
                    join(shown.contradictions, "; ")));
}

}  // namespace gdr
