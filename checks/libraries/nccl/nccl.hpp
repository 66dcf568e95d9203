#pragma once

#include "checks/libraries/measurement.hpp"
#include "checks/libraries/nccl/live.hpp"
#include "checks/libraries/route_choice.hpp"

// The parts of NCCL's answer. nccl.cpp puts them together.
namespace gdr::checks {

// The job's settings, as the installed version reads them.
NcclSettings nccl_settings(const Facts& facts);

// What NCCL's rules say of each GPU of the plan.
std::vector<GdrUse> predict_nccl(const Facts& facts, const NcclSettings& settings);
// A run shows only the device that NCCL used. This adds the predictions for the GPU's other NICs to its answer.
GdrUse with_other_nccl_nics(const Facts& facts, const NcclSettings& settings, const Gpu& gpu, const std::string& device,
                            const GdrUse& measured);
// What holds on any hardware, if a setting decides it.
std::optional<GdrUse> nccl_by_settings_alone(const Facts& facts, const NcclSettings& settings);
// The reason, if it will send from host memory in a job that has several GPUs.
std::optional<GdrUse> nccl_sends_need_nvlink(const Facts& facts, const NcclSettings& settings, const Gpu& gpu);

// The `no`, if NCCL cannot connect on this port with the address or partition that it chooses.
std::optional<GdrUse> nccl_port_fault(const NcclSettings& settings, const Nic& nic, const Port& port);
// What may trouble a job's connections, although GDR works on each NIC.
std::vector<Finding> nccl_network_findings(const Facts& facts, const NcclSettings& settings);
// A container's GID table lacks its first entry, and NCCL will search it.
bool nccl_meets_gid_gap(const Facts& facts);
std::string keep_nccl_to_rails(const Facts& facts);
// The settings that NCCL ignores silently.
std::vector<Finding> nccl_ignored_settings(const Node& node, const NcclSettings& settings);

// OFI_NCCL_DISABLE_DMABUF, if it turns dma-buf off in EFA's plugin.
std::optional<Setting> efa_plugin_dmabuf_off(const NcclSettings& settings);
GdrUse predict_nccl_on_efa(const Facts& facts, const NcclSettings& settings, const PairState& pair, RouteRules rules);

// With --prove nccl.
RunResult judge_nccl_run(SeenRun run);
extern const Check jobs_nccl_run;

}  // namespace gdr::checks
