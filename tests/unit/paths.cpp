// The fixes for ACS and the IOMMU, and Data Direct as the files show it.
#include "checks/path/suspicions.hpp"

#include "four_rails.hpp"

namespace gdr {
namespace {

// GPU 0 is a GB300 with a Data Direct function on its switch, set up as rdma_topo does it.
struct WithDataDirect : FourRails {
  WithDataDirect() {
    gpu().name = "NVIDIA GB300";
    PciFunction& side = node.pci.emplace("0000:1f:00.0", function("mlx5_0")).first->second;
    side.address = "0000:1f:00.0";
    side.iommu_group = 7;
    node.platform.data_direct = true;
    node.data_direct_functions = {side.address};
    PciFunction& own = node.pci.at(gpu().pci);
    own.iommu_group = 7;
    node.pci.at(own.bridges.front()).device = 0x22b1;
    node.pci.at(own.bridges.front()).acs_control = 0x1c;
    node.pci.at(own.bridges.back()).acs_control = 0x15;
    bridge_above_nic().acs_control = 0x19;
  }
};

}  // namespace

TEST_CASE_METHOD(FourRails, "paths: only the redirecting bits are cleared, and only where that is safe") {
  bridge_above_nic().acs_control = 0x1d;
  CHECK(commands(Code::acs_redirect).empty());
  node.source = &live_node;
  trials = read_trials(recording());
  fail_transfers();
  CHECK(commands(Code::acs_redirect) == "sudo setpci -s 0000:17:01.0 ECAP_ACS+6.w=0000:002c");
  function("mlx5_0").iommu_type = std::string("DMA-FQ");
  CHECK(commands(Code::acs_redirect).empty());
  function("mlx5_0").iommu_type = std::string("identity");
  function("mlx5_3").driver = std::string("vfio-pci");
  CHECK(commands(Code::acs_redirect).empty());
  be_passive();
  node.platform.virtual_machine = true;
  CHECK(finding(Code::acs_redirect).status == Status::info);
  CHECK(!contains(fix(Code::acs_redirect), "setpci"));
}

TEST_CASE_METHOD(FourRails, "paths: iommu=pt is not added twice, nor against the site's choice") {
  function("mlx5_0").iommu_type = std::string("DMA");
  node.platform.command_line = {};
  CHECK(contains(fix(Code::iommu_translating), "update-grub"));
  for (const char* argument : {"iommu=pt", "iommu.passthrough=0"}) {
    node.platform.command_line = {argument};
    CHECK(!contains(fix(Code::iommu_translating), "update-grub"));
  }
}

TEST_CASE_METHOD(WithDataDirect, "paths: Data Direct needs one IOMMU group, unless the driver waives it") {
  CHECK(answer() == "likely-ready");
  node.pci.at(gpu().pci).iommu_group = 8;
  CHECK(data_direct_refused(node, gpu()));
  CHECK(answer() == "likely-ready +data-direct-blocked");
  CHECK(contains(fix(Code::data_direct_blocked), "config_acs"));
  CHECK(!contains(fix(Code::data_direct_blocked), "setpci"));
  CHECK(contains(finding(Code::data_direct_blocked).fix.alternative.back(), "NCCL_IB_DATA_DIRECT=0"));
  node.driver.parameters = std::map<std::string, std::string>{{"GrdmaPciTopoCheckOverride", "1"}};
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(WithDataDirect, "paths: Data Direct needs its ACS values, where they can be read") {
  bridge_above_nic().acs_control = 0x1d;
  CHECK(!data_direct_refused(node, gpu()));
  CHECK(finding(Code::data_direct_blocked).evidence.at(0).value == "0x001d, should be 0x0019");
  bridge_above_nic().acs_control = Gap::denied;
  CHECK(answer() == "likely-ready");
}

}  // namespace gdr
