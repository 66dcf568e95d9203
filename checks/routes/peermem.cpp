#include "checks/closed_route.hpp"
#include "checks/routes/order.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr::checks {
namespace {

// EFA's driver pins GPU pages through Amazon's own module.
void word_efa(const Node& node, const Nic& nic, Finding& finding) {
  finding.message = "The efa driver has no peer-memory provider; Amazon's build gets one from efa_nv_peermem.";
  finding.evidence.push_back({nic.efa_peer_client.source(), nic.efa_peer_client.known() ? "empty" : "absent"});
  finding.fix.steps =
      finding.code == Code::peermem_not_loaded
          ? load_module(node, "efa_nv_peermem")
          : Strings{"# With NVIDIA's open driver in place, run Amazon's EFA installer:", "sudo ./efa_installer.sh -y"};
}

void word_not_loaded(const Node& node, Finding& finding) {
  const Module& peermem = node.module("nvidia_peermem");
  finding.message = peermem.file.known()
                        ? "nvidia_peermem is installed and not loaded, so nothing offers GPU memory to ibv_reg_mr."
                        : "No peer-memory module offers GPU memory to ibv_reg_mr.";
  if (!peermem.file.known()) finding.confidence = Confidence::suspected;
  finding.evidence.push_back(module_evidence(node, "nvidia_peermem"));
  finding.fix.steps = load_module(node, peermem.file.absent() ? "nv_peer_mem" : "nvidia-peermem");
}

void word_not_installed(const Node& node, Finding& finding) {
  finding.message = say("No nvidia-peermem module is installed for kernel {}.", node.platform.kernel);
  finding.evidence.push_back(module_evidence(node, "nvidia_peermem"));
  if (!node.driver.version.empty() && numbers_in(node.driver.version) < Version{470}) {
    finding.fix = {
        {"# Update the NVIDIA driver to 470 or later, which brings the module, then:", "sudo modprobe nvidia-peermem"},
        true};
  }
}

void word_api_missing(const Node& node, const Nic& nic, Finding& finding) {
  finding.fix.reboot = true;
  if (node.stack.peer_api.is(false)) {
    finding.message = "The loaded RDMA stack has no peer-memory API, so nvidia-peermem cannot load.";
    finding.evidence.push_back({node.stack.peer_api.source(), say("no {}", peer_api_symbol)});
  } else {
    finding.message = "This NIC's driver does not ask a peer-memory module for GPU memory.";
    finding.confidence = Confidence::suspected;
    finding.evidence.push_back({"RDMA stack of " + nic.name, node.stack.ofed == true ? "OFED" : "not OFED"});
  }
  if (nic.family == NicFamily::mlx4)
    finding.fix.steps = {"# Install MLNX_OFED 4.9, the last for ConnectX-3, and rebuild the NVIDIA modules."};
}

void word_needs_rebuild(const Node& node, Finding& finding) {
  const ModuleFile file = node.module("nvidia_peermem").file.value_or({});
  const bool stub = file.imports_peer_api == false;
  finding.message = stub ? "nvidia-peermem was built before OFED was installed, and is a stub that cannot load."
                         : "nvidia-peermem was built against another RDMA stack, and cannot load.";
  finding.evidence.push_back(
      {file.path, say("{} {}", stub ? "does not use" : "has another checksum for", peer_api_symbol)});
}

void check_peermem_route(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const std::string state = route_summary(facts, Route::peermem);
  if (!state.empty()) out.summary = "ibv_reg_mr " + state;
  for (const Code cause : {Code::peermem_api_missing, Code::peermem_not_installed, Code::peermem_needs_rebuild,
                           Code::peermem_not_loaded}) {
    auto closed = closed_by(facts, cause, Blame::both);
    if (!closed) continue;
    Finding& finding = closed->finding;
    const Nic& nic = *closed->pairs[0]->nic;
    if (nic.family == NicFamily::efa) {
      word_efa(node, nic, finding);
    } else if (cause == Code::peermem_api_missing) {
      word_api_missing(node, nic, finding);
    } else if (cause == Code::peermem_not_installed) {
      word_not_installed(node, finding);
    } else if (cause == Code::peermem_needs_rebuild) {
      word_needs_rebuild(node, finding);
    } else {
      word_not_loaded(node, finding);
    }
    out.summary = cause == Code::peermem_not_loaded ? "no peer-memory module is loaded" : entry(cause).title;
    out.add(finding);
  }
}

}  // namespace

const Check peermem_route{
    .id = "peermem.route",
    .area = "peermem",
    .title = "A peer-memory module serves the NICs",
    .needs = {"nic.support"},
    .codes = {Code::peermem_not_loaded, Code::peermem_not_installed, Code::peermem_api_missing,
              Code::peermem_needs_rebuild},
    .run = check_peermem_route,
};

}  // namespace gdr::checks
