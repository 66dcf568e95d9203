// Which NICs are rails and twins, and what the loss of each kind of NIC weighs.
#include <cerrno>

#include "four_rails.hpp"

namespace gdr {

TEST_CASE_METHOD(FourRails, "rails: each GPU's own NIC is a rail, and a twin of the others") {
  CHECK(answer() == "likely-ready");
  CHECK(default_nics() == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  CHECK(names(plan().twins_of(named("mlx5_1"))) == "mlx5_0 mlx5_2 mlx5_3");
}

TEST_CASE_METHOD(FourRails, "rails: they are found over all GPUs, and reported only in scope") {
  policy.gpus = {"1"};
  take_down("mlx5_2");
  CHECK(names(plan().rails) == "mlx5_1");
  CHECK(names(plan().controls_for(named("mlx5_1"))) == "mlx5_0 mlx5_3");
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "rails: a front-end port is none, and its faults are notes") {
  add_front_end("mlx5_0", "mlx5_front");
  CHECK(default_nics() == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  CHECK(plan().twins_of(named("mlx5_front")).empty());
  take_down("mlx5_front");
  CHECK(answer() == "likely-ready");
  CHECK(finding(Code::port_down).status == Status::info);
}

TEST_CASE_METHOD(FourRails, "rails: a down cable is the cause, and neither the layout nor a front-end port fixes it") {
  add_front_end("mlx5_0", "mlx5_front");
  take_down("mlx5_0");
  CHECK(!contains(default_nics(), "mlx5_front"));
  CHECK(answer() == "not-ready port-down");
  CHECK(report().summary == "port-down: mlx5_0 is down, 3 of 4 rails left (ib0, 0000:19:00.0)");
  CHECK(contains(fix(Code::port_down), "cable"));
}

TEST_CASE_METHOD(FourRails, "rails: with every rail down, no front-end port stands in") {
  add_front_end("mlx5_0", "mlx5_front");
  for (const char* name : {"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"}) take_down(name);
  CHECK(default_nics() == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  CHECK(answer() == "not-ready port-down");
  CHECK(report().summary.starts_with("port-down: all 4 compute NICs are down"));
  policy.ignored = {Code::port_down};
  CHECK(report().verdict == Verdict::unknown);
}

TEST_CASE_METHOD(FourRails, "rails: among equal cards the more numerous kind wins, then InfiniBand") {
  use_infiniband();
  for (int rail = 0; rail < 4; ++rail) {
    add_beside(say("mlx5_{}", rail), say("mlx5_eth_{}", rail), "1a:00.0").ports.at(0).link_layer = "Ethernet";
  }
  CHECK(names(plan().rails) == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  add_beside("mlx5_eth_0", "mlx5_eth_4", "1b:00.0");
  CHECK(names(plan().rails) == "mlx5_eth_0 mlx5_eth_1 mlx5_eth_2 mlx5_eth_3 mlx5_eth_4");
}

TEST_CASE_METHOD(FourRails, "rails: a second port is spare only if it is down on every twin card") {
  add_second_ports();
  for (const char* name : {"mlx5_second_0", "mlx5_second_1", "mlx5_second_2"}) take_down(name);
  CHECK(answer() == "not-ready port-down");
  take_down("mlx5_second_3");
  CHECK(answer() == "likely-ready");
  take_down("mlx5_1");
  CHECK(finding(Code::port_down).subjects.texts() == Strings{"mlx5_1"});
}

TEST_CASE_METHOD(FourRails, "rails: a card with RoCE off is a broken rail only where a GPU is short of one") {
  const auto turn_roce_off = [&](const std::string& name) {
    port(name).roce_off = true;
    port(name).gids = std::vector<Gid>{};
  };
  add_beside("mlx5_0", "mlx5_storage", "1a:00.0");
  turn_roce_off("mlx5_storage");
  CHECK(answer() == "likely-ready");
  node.nics.pop_back();
  turn_roce_off("mlx5_2");
  CHECK(answer() == "likely-ready +roce-gid-missing");
  CHECK(contains(fix(Code::roce_gid_missing), "enable_roce"));
  CHECK(commands(Code::roce_gid_missing).empty());
}

TEST_CASE_METHOD(FourRails, "rails: a virtual function is tried only where its card cannot be, and is no card") {
  add_virtual_function("mlx5_0", "mlx5_vf_0", "19:00.2");
  add_virtual_function("mlx5_0", "mlx5_vf_1", "19:00.3");
  policy.all_pairs = true;
  CHECK(names(plan().probed) == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
  policy.expect_nics = 5;
  CHECK(answer() == "not-ready device-count-low");
  CHECK(finding(Code::device_count_low).headline == "4 of 5 NICs active");
  CHECK(contains(fix(Code::device_count_low), "cable"));
  policy = {};
  node.platform.container = true;
  named("mlx5_0").node.status = Gap::absent;
  CHECK(default_nics() == "mlx5_vf_0 mlx5_1 mlx5_2 mlx5_3");
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "rails: what a container was not given is no fault while it has a rail") {
  add_front_end("mlx5_0", "mlx5_front");
  node.platform.container = true;
  policy.gpus = {"0"};
  for (const char* name : {"mlx5_1", "mlx5_2", "mlx5_3"}) named(name).node.status = Gap::absent;
  CHECK(answer() == "likely-ready");
  named("mlx5_0").node.status = Gap::absent;
  CHECK(answer() == "not-ready uverbs-node-missing");
  CHECK(contains(fix(Code::uverbs_node_missing), "--device"));
}

TEST_CASE_METHOD(FourRails, "rails: one that its mode closes is named, and the fix opens no other") {
  named("mlx5_2").node = {"/dev/infiniband/uverbs2", FileStatus{.mode = 0600}, EACCES};
  CHECK(finding(Code::uverbs_node_denied).status == Status::warn);
  CHECK(commands(Code::uverbs_node_denied).starts_with("sudo chmod 0666 /dev/infiniband/uverbs2\n"));
  CHECK(contains(commands(Code::uverbs_node_denied), "KERNELS==\"0002:19:00.0\""));
  named("mlx5_2").node.status = FileStatus{.mode = 0660, .group = 42};
  CHECK(contains(fix(Code::uverbs_node_denied), "group 42"));
  CHECK(commands(Code::uverbs_node_denied).empty());
}

TEST_CASE_METHOD(FourRails, "rails: a missing verbs node is made again from its numbers in sysfs") {
  named("mlx5_2").node.status = Gap::absent;
  CHECK(contains(commands(Code::uverbs_node_missing),
                 "mknod -m 666 /dev/infiniband/uverbs2 c $(tr : ' ' < /sys/class/infiniband_verbs/uverbs2/dev)"));
}

TEST_CASE_METHOD(FourRails, "rails: no fix starts a subnet manager") {
  use_infiniband();
  take_down("mlx5_1", "INIT");
  CHECK(!contains(fix(Code::port_down), "opensm"));
  for (const char* name : {"mlx5_0", "mlx5_2", "mlx5_3"}) take_down(name, "INIT");
  CHECK(answer() == "not-ready port-down");
  CHECK(contains(fix(Code::port_down), "opensm"));
  CHECK(commands(Code::port_down).empty());
}

TEST_CASE_METHOD(FourRails, "rails: only a rail's interface is brought up") {
  add_front_end("mlx5_0", "mlx5_front");
  take_down("mlx5_front");
  port("mlx5_front").physical_state = "DISABLED";
  CHECK(commands(Code::port_down).empty());
  policy.nics = {"mlx5_front"};
  CHECK(contains(commands(Code::port_down), "sudo ip link set"));
}

TEST_CASE_METHOD(FourRails, "rails: --nic names them, also with a port") {
  add_front_end("mlx5_0", "mlx5_front");
  policy.nics = {"mlx5_front", "MLX5_1:1", "0002:19:00.0"};
  CHECK(names(plan().rails) == "mlx5_1 mlx5_2 mlx5_front");
  policy.nics = {"mlx5_1:2"};
  CHECK(answer() == "not-ready device-missing");
  CHECK(contains(fix(Code::device_missing), "--nic"));
  named("mlx5_1").ports.push_back({.number = 2, .state = std::string("DOWN")});
  policy.gpus = {"1"};
  CHECK(answer() == "not-ready port-down");
}

TEST_CASE_METHOD(FourRails, "rails: a far NIC is not blamed on the layout where --nic left the near one out") {
  policy.gpus = {"0"};
  policy.nics = {"mlx5_1"};
  CHECK(contains(fix(Code::topology_far), "Add mlx5_0 to --nic"));
}

TEST_CASE_METHOD(FourRails, "rails: a replay of a run that knew no rails judges only the rails that it tried") {
  add_front_end("mlx5_0", "mlx5_front");
  trials.gpus[node.gpus[0].pci].default_nics = Strings{"mlx5_0", "mlx5_front"};
  CHECK(default_nics() == "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
}

TEST_CASE_METHOD(FourRails, "rails: a Broadcom card without its module matters only if it would be a rail") {
  add_beside("mlx5_0", "bnxt_re0", "1a:00.0");
  PciFunction& card = function("bnxt_re0");
  card.vendor = vendor_broadcom;
  card.device = 0x1760;
  card.max_link.width = 8;
  node.nics.pop_back();
  node.optional_rdma_cards = {card.address};
  node.modules["bnxt_re"] = {.running = false, .file = ModuleFile{}};
  node.stack.ofed = false;
  CHECK(std::ranges::count(report().findings, Code::nic_driver_not_loaded, &Finding::code) == 0);
  card.max_link = {.speed = 640, .width = 16};
  CHECK(answer() == "likely-ready +nic-driver-not-loaded");
  CHECK(contains(commands(Code::nic_driver_not_loaded), "modprobe bnxt_re"));
  node.stack.ofed = true;
  CHECK(contains(finding(Code::nic_driver_not_loaded).message, "OFED"));
  CHECK(commands(Code::nic_driver_not_loaded).empty());
}

TEST_CASE_METHOD(Healthy, "rails: a provider of another ABI is told from a missing one") {
  trials.verbs->devices = "";
  node.stack.providers = Strings{};
  CHECK(answer() == "not-ready verbs-provider-missing");
  CHECK(contains(fix(Code::verbs_provider_missing), "ibverbs-providers"));
  node.stack.providers = Strings{"mlx5.driver"};
  CHECK(contains(fix(Code::verbs_provider_missing), "IBV_SHOW_WARNINGS"));
  nic().provider = "bnxt_re";
  nic().verbs_abi = 8;
  CHECK(contains(finding(Code::verbs_provider_missing).message, "ABI version 8"));
  CHECK(!contains(fix(Code::verbs_provider_missing), "ibverbs-providers"));
}

}  // namespace gdr
