// A rail against its twins, against the site's expectations, and by its counters.
#include "four_rails.hpp"

namespace gdr {

TEST_CASE_METHOD(FourRails, "rail health: a port that is slower than its twins warns, and than expected fails") {
  add_front_end("mlx5_0", "mlx5_front");
  policy.expect_rate = 400;
  CHECK(answer() == "likely-ready");
  port("mlx5_2").gigabits = 100;
  CHECK(answer() == "not-ready port-slow");
  CHECK(contains(fix(Code::port_slow), "cable"));
  policy.expect_rate.reset();
  CHECK(answer() == "likely-ready +port-slow");
  CHECK(finding(Code::port_slow).subjects.texts() == Strings{"mlx5_2"});
}

TEST_CASE_METHOD(FourRails, "rail health: a rate that was not seen does not meet --expect-rate") {
  port("mlx5_2").gigabits.reset();
  CHECK(answer() == "likely-ready");
  policy.expect_rate = 400;
  CHECK(answer() == "unknown not-observed");
}

TEST_CASE_METHOD(FourRails, "rail health: second ports are compared with second ports") {
  add_second_ports();
  for (int rail = 0; rail < 4; ++rail) port(say("mlx5_second_{}", rail)).gigabits = 200;
  CHECK(answer() == "likely-ready");
  port("mlx5_second_1").gigabits = 100;
  CHECK(finding(Code::port_slow).subjects.texts() == Strings{"mlx5_second_1"});
}

TEST_CASE_METHOD(FourRails, "rail health: counters warn when high or rising") {
  Counters& counters = port("mlx5_3").counters;
  counters = {{"link_downed", {.before = 3, .after = 3}}, {"symbol_error", {.before = 40, .after = 0}}};
  CHECK(answer() == "likely-ready");
  counters["link_downed"].after = 4;
  CHECK(contains(finding(Code::port_errors).message, "mlx5_3 has counted 1 link drop during this run"));
  counters["link_downed"] = {.before = 212};
  CHECK(answer() == "likely-ready +port-errors");
  CHECK(contains(fix(Code::port_errors), "cable"));
}

TEST_CASE_METHOD(FourRails, "rail health: PCIe errors count on every port from a pair to the CPU") {
  Counters& counters = node.pci.at(function("mlx5_1").bridges.front()).errors;
  counters["aer_dev_correctable"] = {.before = 200, .after = 202};
  CHECK(answer() == "likely-ready");
  counters["aer_dev_fatal"] = {.before = 1};
  CHECK(answer() == "likely-ready +pcie-errors");
  CHECK(contains(fix(Code::pcie_errors), "reseat"));
  policy.gpus = {"0"};
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "rail health: a switch's narrow uplink warns, and its idle speed does not") {
  Link& uplink = node.pci.at(function("mlx5_1").bridges.at(1)).link;
  uplink.speed = 50;
  CHECK(answer() == "likely-ready");
  uplink.width = 4;
  CHECK(contains(finding(Code::link_degraded).message, "from the CPU to the PCIe switch of GPU1"));
  CHECK(contains(fix(Code::link_degraded), "reseat"));
}

TEST_CASE_METHOD(FourRails, "rail health: an odd MTU warns where it changes the size of RDMA packets") {
  for (Nic& each : node.nics) each.ports.at(0).mtu = 9000;
  port("mlx5_1").mtu = 4192;
  CHECK(finding(Code::roce_mtu_mismatch).status == Status::info);
  port("mlx5_1").mtu = 4191;
  CHECK(answer() == "likely-ready +roce-mtu-mismatch");
  CHECK(finding(Code::roce_mtu_mismatch).subjects.texts() == Strings{"mlx5_1"});
  CHECK(contains(fix(Code::roce_mtu_mismatch), "mtu 9000"));
  CHECK(commands(Code::roce_mtu_mismatch).empty());
}

TEST_CASE_METHOD(FourRails, "rail health: link-local GIDs alone warn only beside twins with addresses") {
  const std::vector<Gid> link_local{{.version = 2, .kind = Gid::Kind::link_local}};
  port("mlx5_2").gids = link_local;
  CHECK(answer() == "likely-ready +roce-gid-missing");
  CHECK(contains(fix(Code::roce_gid_missing), "IP address"));
  for (Nic& each : node.nics) each.ports.at(0).gids = link_local;
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "rail health: the partition at index 0") {
  use_infiniband();
  CHECK(answer() == "likely-ready");
  port("mlx5_1").partition_keys = {0x7fff, 0x8012};
  CHECK(contains(fix(Code::pkey_not_default), "indx0"));
  CHECK(commands(Code::pkey_not_default).empty());
  port("mlx5_1").partition_keys = {0x7fff};
  CHECK(contains(fix(Code::pkey_not_default), "full member"));
  port("mlx5_1").partition_keys = {0x8012};
  CHECK(contains(fix(Code::pkey_not_default), "same partition"));
  for (Nic& each : node.nics) each.ports.at(0).partition_keys = {0x7fff, 0x8012};
  CHECK(commands(Code::pkey_not_default) == "export NCCL_IB_PKEY=1");
  set("NCCL_IB_PKEY", "1");
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "rail health: one card of the set is on Ethernet, and a storage card may be") {
  use_infiniband();
  for (Nic& each : node.nics) each.board_id = "MT_0000000838";
  add_beside("mlx5_0", "mlx5_storage", "1a:00.0").ports.at(0).link_layer = "Ethernet";
  CHECK(answer() == "likely-ready");
  node.nics.pop_back();
  port("mlx5_2").link_layer = "Ethernet";
  CHECK(answer() == "likely-ready +link-layer-mismatch +topology-far");
  CHECK(contains(fix(Code::link_layer_mismatch), "LINK_TYPE_P1=IB"));
  CHECK(commands(Code::link_layer_mismatch) == "export NCCL_IB_HCA==mlx5_0:1,mlx5_1:1,mlx5_3:1");
}

TEST_CASE_METHOD(FourRails, "rail health: bandwidth against the twins and against --expect-bandwidth") {
  const Trials one = read_trials(recording());
  node.source = &live_node;
  const auto time = [&](std::size_t rail, std::int64_t rate) {
    const std::string& pci = node.gpus.at(rail).pci;
    trials.gpus[pci] = one.gpus.begin()->second;
    trials.gpus[pci].default_nics.reset();
    PairTrial& trial = trials.pairs[{node.nics.at(rail).name, pci}];
    trial = one.pairs.begin()->second;
    trial.bandwidth = Bandwidth{.to_gpu = rate, .from_gpu = rate, .host = rate};
  };
  for (std::size_t rail = 0; rail < 4; ++rail) time(rail, 380'000);
  time(2, 300'000);
  CHECK(answer() == "ready");
  policy.expect_bandwidth = 350;
  CHECK(answer() == "not-ready bandwidth-low");
  CHECK(contains(fix(Code::bandwidth_low), "link is degraded"));
  policy.expect_bandwidth.reset();
  time(2, 190'000);
  CHECK(answer() == "ready +bandwidth-low");
  CHECK(has(finding(Code::bandwidth_low).subjects, "mlx5_2"));
}

}  // namespace gdr
