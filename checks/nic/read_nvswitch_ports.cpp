// On an HGX B200 or B300 board, the host manages the NVSwitches through a ConnectX-7. Its ports are active and look
// like a NIC's, but reach no other host, and every read of their counters puts an error into the kernel log.
#include <set>

#include "checks/gpu/gpu_traits.hpp"
#include "checks/host/excerpts.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr int connectx_7 = 0x1021;
constexpr int management_subsystem = 0x0087;

bool has_management_board_id(const Nic& nic) { return is_one_of(nic.board_id, {"MT_0000001121", "NVD0000000079"}); }

bool has_several_functions(const Node& node, const std::string& address) {
  const auto on_same_card = [&](const std::string& other) { return pci_slot(other) == pci_slot(address); };
  return std::ranges::count_if(node.rdma_cards, on_same_card) > 1;
}

// Any one sign is enough, since a copied tree may hold only one.
bool manages_nvswitches(const Reader& reader, const Node& node, const PciFunction& function) {
  if (function.vendor != vendor_mellanox || function.device != connectx_7) return false;
  const bool by_subsystem = read_pci_id(reader, function.address, "subsystem_device") == management_subsystem &&
                            read_pci_id(reader, function.address, "subsystem_vendor") == vendor_mellanox;
  if (by_subsystem) return true;
  if (!has_blackwell_board(node)) return false;
  if (function.max_link.width == 2) return true;
  // The vital product data is slow to read, so cards with one function, as rails are, are not asked.
  return has_several_functions(node, function.address) &&
         reader.text(pci_folder(function.address) + "/vpd").is(std::string(nvswitch_management_mark));
}

}  // namespace

void set_nvswitch_ports_aside(const Reader& reader, Node& node) {
  std::set<std::string> slots;
  for (const std::string& address : node.rdma_cards) {
    if (manages_nvswitches(reader, node, node.function(address))) slots.insert(pci_slot(address));
  }
  for (const Nic& nic : node.nics) {
    if (!nic.pci.empty() && has_management_board_id(nic)) slots.insert(pci_slot(nic.pci));
  }
  const auto on_management_card = [&](const std::string& address) { return slots.contains(pci_slot(address)); };
  const auto is_management_port = [&](const Nic& nic) {
    return on_management_card(nic.pci) || has_management_board_id(nic);
  };
  for (const Nic& nic : node.nics) {
    if (is_management_port(nic)) node.nvswitch_ports.push_back(nic.name);
  }
  std::erase_if(node.nics, is_management_port);
  std::erase_if(node.rdma_cards, on_management_card);
  std::erase_if(node.pci, [&](const auto& entry) { return on_management_card(entry.first); });
}

}  // namespace gdr
