// What READY must mean: dead and missing rails and GPUs, and designs of node that must raise no alarm.
#include <cerrno>

#include "four_rails.hpp"

namespace gdr {

TEST_CASE_METHOD(FourRails, "designs: half the rails may be uncabled, unless one has a cable or was in use") {
  take_down("mlx5_1");
  take_down("mlx5_3");
  for (const char* name : {"mlx5_1", "mlx5_3"}) port(name).physical_state = "POLLING";
  CHECK(answer() == "likely-ready +port-down");
  CHECK(contains(report().summary, "2 of 4 rails down (mlx5_1 +1)"));
  SECTION("traffic") { port("mlx5_3").carried_traffic = true; }
  SECTION("no subnet manager") { take_down("mlx5_3", "INIT"); }
  SECTION("a link that trains") { port("mlx5_3").physical_state = "LINKERRORRECOVERY"; }
  SECTION("the site names it") { policy.nics = {"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"}; }
  SECTION("a rate is expected") { policy.expect_rate = 100; }
  SECTION("a bandwidth is expected") { policy.expect_bandwidth = 100; }
  SECTION("more rails are expected") { policy.expect_rails = 3; }
  CHECK(answer().starts_with("not-ready port-down"));
  CHECK(report().summary.starts_with("port-down: 2 of 4 rails are down: mlx5_1, mlx5_3"));
}

TEST_CASE_METHOD(FourRails, "designs: --expect-rails overrules the guess, and counts no front-end port") {
  add_front_end("mlx5_0", "mlx5_front");
  take_down("mlx5_2");
  policy.expect_rails = 3;
  CHECK(answer() == "likely-ready +port-down");
  CHECK(contains(report().summary, "mlx5_2 is down"));
  policy.expect_rails = 4;
  policy.gpus = {"0"};
  CHECK(report().summary.starts_with("device-count-low: 3 of 4 rails active"));
  port("mlx5_2").state = Gap::denied;
  CHECK(answer() == "unknown not-observed");
}

TEST_CASE_METHOD(FourRails, "designs: ignoring a dead rail does not meet an expected rate") {
  take_down("mlx5_2");
  policy.ignored = {Code::port_down};
  CHECK(answer() == "likely-ready");
  policy.expect_rate = 100;
  CHECK(answer() == "not-ready port-slow");
  policy.expect_rate.reset();
  policy.expect_bandwidth = 100;
  CHECK(answer() == "not-ready bandwidth-low");
}

TEST_CASE_METHOD(FourRails, "designs: a switch without its card has lost it, unless the pattern is regular") {
  add_front_end("mlx5_2", "mlx5_front");
  unplug("mlx5_2");
  CHECK(answer() == "not-ready device-count-low");
  CHECK(report().summary == "device-count-low: a NIC is gone, 3 rails left (GPU2 0002:18:00.0)");
  SECTION("another GPU's job") { policy.gpus = {"0"}; }
  SECTION("the site counts its rails") { policy.expect_rails = 3; }
  SECTION("the site names its rails") { policy.nics = {"mlx5_0", "mlx5_1", "mlx5_3"}; }
  SECTION("every second switch") { unplug("mlx5_0"); }
  CHECK(report().verdict == Verdict::likely_ready);
}

TEST_CASE_METHOD(FourRails, "designs: a card without an RDMA device is a dead rail, but not in a container") {
  std::erase_if(node.nics, [](const Nic& each) { return each.name == "mlx5_2"; });
  CHECK(answer() == "not-ready nic-driver-not-loaded");
  node.platform.container = true;
  CHECK(report().verdict == Verdict::likely_ready);
}

TEST_CASE_METHOD(FourRails, "designs: a second card on some switches is no sign of a loss on the others") {
  for (const char* name : {"mlx5_0", "mlx5_2"}) {
    node.rdma_cards.push_back(add_beside(name, say("{}_more", name), "1a:00.0").pci);
  }
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "designs: without switches, three cards for a board's four GPUs mean a loss") {
  for (auto& [address, each] : node.pci) each.bridges.clear();
  unplug("mlx5_2");
  CHECK(answer().starts_with("not-ready device-count-low"));
  unplug("mlx5_0");
  CHECK(report().verdict == Verdict::likely_ready);
}

TEST_CASE_METHOD(FourRails, "designs: another board of the rails' model is the front end, or a replacement") {
  for (const char* name : {"mlx5_0", "mlx5_2"}) {
    Nic& bond = add_beside(name, say("{}_bond", name), "1a:00.0");
    bond.board_id = "MT_0000000834";
    bond.ports.at(0).gigabits = 200;
    node.rdma_cards.push_back(bond.pci);
  }
  CHECK(names(plan().rails) == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  CHECK(answer() == "likely-ready");
  SECTION("a replacement") {
    named("mlx5_1").board_id = "MT_0000000838";
    port("mlx5_1").gigabits = 100;
    CHECK(answer() == "likely-ready +port-slow");
  }
  SECTION("the bond does not stand in") {
    unplug("mlx5_0");
    CHECK(answer() == "not-ready device-count-low");
  }
}

TEST_CASE_METHOD(FourRails, "designs: a board that lacks a GPU fails, unless the site expects that") {
  SECTION("three of four") {
    node.gpus.pop_back();
    CHECK(report().summary == "device-count-low: only 3 of 4 GPUs on the bus");
    SECTION("a guest may have any part") { node.platform.virtual_machine = true; }
    SECTION("the site's word") { policy.expect_gpus = 3; }
    CHECK(report().verdict == Verdict::likely_ready);
  }
  SECTION("four beside NVSwitches") {
    node.nvswitches = 4;
    CHECK(report().summary == "device-count-low: only 4 of 8 GPUs on the bus");
  }
}

TEST_CASE_METHOD(FourRails, "designs: a host's GPU without its device node is a finding, and keeps its index") {
  SECTION("missing") {
    node.gpus.at(2).node.status = Gap::absent;
    CHECK(answer() == "not-ready gpu-hidden");
    CHECK(finding(Code::gpu_hidden).scope == Scope::node);
    node.driver.makes_missing_nodes = true;
    CHECK(answer() == "likely-ready +gpu-hidden");
  }
  SECTION("closed") {
    node.gpus.at(2).node.refusal = EACCES;
    CHECK(answer() == "likely-ready +gpu-hidden");
    policy.gpus = {"2"};
    CHECK(answer() == "not-ready gpu-hidden");
  }
  for (const std::size_t index : {2, 3}) {
    policy.gpus = {std::to_string(index)};
    CHECK(plan().gpus.at(0)->index == index);
  }
}

TEST_CASE_METHOD(FourRails, "designs: a virtual function is the rail where the job's settings name it") {
  add_virtual_function("mlx5_0", "mlx5_20", "19:00.2");
  CHECK(names(plan().rails) == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  SECTION("NCCL") { set("NCCL_IB_HCA", "=mlx5_20,mlx5_1,mlx5_2,mlx5_3"); }
  SECTION("nccl.conf") { node.settings.files["/etc/nccl.conf"] = Strings{"NCCL_IB_HCA=^mlx5_0"}; }
  SECTION("UCX") { set("UCX_NET_DEVICES", "mlx5_20:1"); }
  CHECK(default_nics() == "mlx5_20 mlx5_1 mlx5_2 mlx5_3");
}

TEST_CASE_METHOD(FourRails, "designs: a card in switchdev mode is not broken, and nothing stands in for it") {
  add_front_end("mlx5_0", "mlx5_front");
  for (const char* name : {"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"}) {
    port(name).switchdev = true;
    port(name).gids = std::vector<Gid>{};
  }
  CHECK(answer() == "unknown not-observed");
  add_virtual_function("mlx5_front", "mlx5_vf", "19:00.2").physical_function = named("mlx5_0").pci;
  CHECK(report().verdict == Verdict::likely_ready);
}

TEST_CASE_METHOD(Healthy, "designs: a count is judged against the time since boot, unless the counter is full") {
  Counters& counters = nic().ports.at(0).counters;
  counters["symbol_error"] = {.source = "symbol_error", .before = 1000};
  node.platform.days_up = 0.04;
  CHECK(answer() == "ready +port-errors");
  node.platform.days_up = 200;
  CHECK(answer() == "ready");
  counters["symbol_error"].before = 65535;
  CHECK(answer() == "ready +port-errors");
}

TEST_CASE_METHOD(Healthy, "designs: a rate far under the port's is slow, even without a twin") {
  pair_trial().bandwidth = Bandwidth{.to_gpu = 5000, .from_gpu = 5000, .host = 5000};
  CHECK(answer() == "ready +bandwidth-low");
  pair_trial().bandwidth = Bandwidth{.to_gpu = 90000, .from_gpu = 90000, .host = 90000};
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Healthy, "designs: the last line names a library that will not use GDR") {
  set("NCCL_IB_DISABLE", "1");
  CHECK(report().summary.starts_with("ready: bytes compared on 1 GPU; NCCL will not use GDR"));
}

TEST_CASE_METHOD(Healthy, "designs: protection is lowered by pasting only where a transfer fails") {
  node.platform.command_line = {};
  SECTION("IOMMU") { node.pci.at(nic().pci).iommu_type = std::string("DMA"); }
  SECTION("ACS") { bridge_above_nic().acs_control = 0x1d; }
  CHECK(std::ranges::all_of(report().findings.at(0).fix.steps, is_comment));
  fail_transfers();
  const Report failed = report();
  CHECK(!std::ranges::all_of(failed.root_cause()->fix.steps, is_comment));
}

TEST_CASE("designs: a port that manages NVSwitches is no NIC, and neither its counters nor its state are read") {
  Recording recording = Healthy::recording();
  const auto answer = [&](const std::string& path, const char* text) {
    recording.answers[{Kind::file, path}] = std::string(text);
  };
  const Node healthy = read_node(recording);
  const std::string card = "/sys/bus/pci/devices/" + healthy.nics.at(0).pci;
  const std::string gpu = "/sys/bus/pci/devices/" + healthy.gpus.at(0).pci;
  SECTION("by board id") { answer("/sys/class/infiniband/mlx5_0/board_id", "MT_0000001121"); }
  SECTION("by subsystem") {
    answer(card + "/subsystem_vendor", "0x15b3");
    answer(card + "/subsystem_device", "0x0087");
  }
  SECTION("by two lanes beside a B200") {
    answer(gpu + "/device", "0x2901");
    answer(card + "/max_link_width", "2");
  }
  SECTION("by vital product data") {
    const std::string second = pci_slot(card) + ".1";
    const Answer listing = recording.ask(Kind::list, "/sys/bus/pci/devices");
    recording.answers[{Kind::list, "/sys/bus/pci/devices"}] = say("{}\n{}", *listing, base_name(second));
    for (const char* file : {"/vendor", "/device", "/class"})
      answer(second + file, recording.ask(Kind::file, card + file)->c_str());
    answer(gpu + "/device", "0x2901");
    answer(second + "/vpd", "SMDL=SW_MNG");
  }
  Strings asked;
  const Node node = read_node(live_node, [&](Kind kind, const std::string& key) {
    if (contains(key, "/ports") || (contains(key, card) && kind == Kind::counter)) asked.push_back(key);
    return recording.ask(kind, key);
  });
  CHECK(join(asked, " ").empty());
  CHECK(node.nvswitch_ports == Strings{"mlx5_0"});
  CHECK(answer_of(diagnose(node, {}, {.expect_gpus = 1})) == "not-ready no-rdma-nic");
}

}  // namespace gdr
