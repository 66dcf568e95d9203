#pragma once

#include "healthy.hpp"

namespace gdr {

// The healthy node four times over, each copy in a PCI domain of its own: GPU n and mlx5_n share a switch. It is
// judged from files, unless a test makes it live.
struct FourRails : Healthy {
  FourRails() {
    be_passive();
    const Node one = node;
    for (std::size_t domain = 1; domain < 4; ++domain) add_copy(one, domain);
  }

  Nic& named(const std::string& name) { return *std::ranges::find(node.nics, name, &Nic::name); }
  Port& port(const std::string& name) { return named(name).ports.at(0); }
  PciFunction& function(const std::string& name) { return node.pci.at(named(name).pci); }
  void take_down(const std::string& name, const char* state = "DOWN") {
    port(name).state = std::string(state);
    port(name).gigabits.reset();
  }
  void use_infiniband() {
    for (Nic& each : node.nics) {
      each.ports.at(0) = {.state = std::string("ACTIVE"), .link_layer = "InfiniBand", .gigabits = 400};
      each.ports.at(0).partition_keys = {0xffff};
    }
  }

  // Another NIC on the same switch, at this bus, device and function, and otherwise like the one that is there.
  Nic& add_beside(const std::string& neighbour, const std::string& name, const std::string& place) {
    Nic added = named(neighbour);
    PciFunction copy = function(neighbour);
    added.name = name;
    added.pci = added.pci.substr(0, 5) + place;
    added.card = pci_slot(added.pci);
    copy.address = added.pci;
    node.pci[added.pci] = copy;
    node.nics.push_back(added);
    return node.nics.back();
  }
  void add_front_end(const std::string& neighbour, const std::string& name) {
    add_beside(neighbour, name, "1a:00.0").ports.at(0).gigabits = 100;
    function(name).device = 0x101d;
    function(name).max_link.speed = 160;
  }
  void add_second_ports() {
    for (int rail = 0; rail < 4; ++rail) add_beside(say("mlx5_{}", rail), say("mlx5_second_{}", rail), "19:00.1");
  }
  Nic& add_virtual_function(const std::string& parent, const std::string& name, const std::string& place) {
    const std::string address = named(parent).pci;
    Nic& added = add_beside(parent, name, place);
    added.physical_function = address;
    added.card = pci_slot(address);
    function(name).device = 0x101e;
    return added;
  }

  void unplug(const std::string& name) {
    const std::string address = named(name).pci;
    std::erase(node.rdma_cards, address);
    std::erase_if(node.nics, [&](const Nic& each) { return each.pci == address; });
  }

  Plan plan() const { return make_plan(node, trials, policy); }
  static std::string names(const Nics& nics) {
    return join(collect(nics, [](const Nic* each) { return each->name; }), " ");
  }
  std::string default_nics() const {
    return names(collect(plan().default_pairs(), [](const Pair& pair) { return pair.nic; }));
  }
  // What pasting the fix would run.
  std::string commands(Code code) const {
    return join(filter(finding(code).fix.steps, [](const std::string& step) { return !is_comment(step); }), "\n");
  }

 private:
  void add_copy(const Node& one, std::size_t domain) {
    const auto moved = [&](const std::string& text) { return replace_all(text, "0000:", say("{:04x}:", domain)); };
    for (const auto& [address, original] : one.pci) {
      PciFunction& copy = node.pci.emplace(moved(address), original).first->second;
      copy.address = moved(address);
      copy.root = moved(original.root);
      copy.bridges = collect(original.bridges, moved);
    }
    Gpu& new_gpu = node.gpus.emplace_back(one.gpus.at(0));
    new_gpu.pci = moved(new_gpu.pci);
    new_gpu.index = domain;
    Nic& new_nic = node.nics.emplace_back(one.nics.at(0));
    new_nic.name = say("mlx5_{}", domain);
    new_nic.pci = moved(new_nic.pci);
    node.rdma_cards.push_back(new_nic.pci);
    new_nic.card = moved(new_nic.card);
    new_nic.node.path = say("/dev/infiniband/uverbs{}", domain);
  }
};

}  // namespace gdr
