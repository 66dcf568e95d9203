// What a host makes of its own check before it meets the others.
#include "commands/fabric/fabric.hpp"
#include "healthy.hpp"

namespace gdr::fabric {
namespace {

struct OneHost : Healthy {
  HostSetup setup() {
    own_check = report();
    return set_up_host(own_check, 0, wishes);
  }
  Strings fault_codes() {
    Strings codes;
    const HostSetup planned = setup();
    for (const Finding& finding : planned.record.findings) {
      if (finding.status > Status::info) codes.emplace_back(name_of(finding.code));
    }
    return codes;
  }

  Wishes wishes;
  Report own_check;
};

TEST_CASE_METHOD(OneHost, "fabric: a healthy rail is tested with its GPU, by the route that NCCL prefers") {
  const RailRecord rail = setup().record.rails.at(0);
  CHECK((rail.usable && rail.gpu == gpu().pci && rail.family == Family::ipv4 && rail.roce_version == 2));
  CHECK(setup().rails.at(0).route == Route::dmabuf);
  CHECK(fault_codes().empty());
  refuse(Route::dmabuf, EPROTONOSUPPORT);
  CHECK(setup().rails.at(0).route == Route::peermem);
}

TEST_CASE_METHOD(OneHost, "fabric: NCCL's settings choose the GID, the service level and the traffic class") {
  set("NCCL_IB_GID_INDEX", "0");
  set("NCCL_IB_SL", "3");
  set("NCCL_IB_TC", "106");
  const HostSetup chosen = setup();
  const RailSetup& rail = chosen.rails.at(0);
  CHECK(std::tuple(rail.choice.gid_index, rail.choice.service_level, rail.choice.traffic_class) ==
        std::tuple(0, 3, 106));
  CHECK(chosen.record.rails.at(0).family == Family::link_local);
  CHECK(chosen.record.rails.at(0).roce_version == 1);
}

TEST_CASE_METHOD(OneHost, "fabric: a job that turns dma-buf off is tested by peer memory") {
  set("NCCL_DMABUF_ENABLE", "0");
  CHECK(setup().rails.at(0).route == Route::peermem);
}

TEST_CASE_METHOD(OneHost, "fabric: a variable that is set to its default is no difference") {
  const auto value = [&] {
    const std::vector<JobSetting> settings = setup().record.settings;
    return std::ranges::find(settings, "NCCL_IB_DISABLE", &JobSetting::name)->value;
  };
  CHECK(value() == "0");
  set("NCCL_IB_DISABLE", "1");
  CHECK(value() == "1");
}

TEST_CASE_METHOD(OneHost, "fabric: a rail that NCCL_IB_HCA leaves out is tested only if --nic names it") {
  set("NCCL_IB_HCA", "^" + nic().name);
  CHECK(setup().rails.empty());
  policy.nics = {nic().name};
  CHECK(setup().rails.size() == 1);
}

TEST_CASE_METHOD(OneHost, "fabric: a fault of the GPU leaves host memory to test, and counts only with GPUs") {
  fail_transfers();
  const RailRecord rail = setup().record.rails.at(0);
  CHECK((rail.usable && rail.gpu.empty()));
  CHECK(fault_codes() == Strings{"transfer-failed"});
  wishes.gpu_memory = false;
  CHECK(fault_codes().empty());
}

TEST_CASE_METHOD(OneHost, "fabric: a rail whose own loopback fails is not tried on the wire") {
  pair_trial() = {.host = {.outcome = Outcome::fails, .registered = true, .wc_status = 12}};
  wishes.gpu_memory = GENERATE(true, false);
  CHECK_FALSE(setup().record.rails.at(0).usable);
  CHECK(fault_codes() == Strings{"host-loopback-failed"});
}

}  // namespace
}  // namespace gdr::fabric
