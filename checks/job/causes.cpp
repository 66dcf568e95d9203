#include "checks/job/causes.hpp"

#include <cerrno>

#include "base/errno_names.hpp"
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "checks/advice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/logs/meanings.hpp"

namespace gdr::checks {
namespace {

using Findings = std::vector<Finding>;

// What was a note on the node is a failure for a job that depends on it.
Findings as_failures(const Findings& findings, const std::vector<Code>& codes) {
  Findings chosen = filter(findings, [&](const Finding& finding) { return has(codes, finding.code); });
  for (Finding& finding : chosen) finding.status = Status::fail;
  return chosen;
}

const PairState* pair_of(const Facts& facts, const JobCall& call) {
  const auto found = std::ranges::find_if(
      facts.pairs, [&](const PairState& pair) { return pair.gpu->pci == call.gpu && pair.nic->name == call.nic; });
  return found == facts.pairs.end() ? nullptr : &*found;
}

const Port* port_of(const Node& node, const JobCall& call) {
  const auto nic = std::ranges::find(node.nics, call.nic, &Nic::name);
  if (nic == node.nics.end()) return nullptr;
  const auto port = std::ranges::find(nic->ports, call.port, &Port::number);
  return port == nic->ports.end() ? nic->best_port() : &*port;
}

Subjects devices_of(const JobCall& call) {
  return filter(Strings{call.gpu, call.nic}, std::not_fn(&std::string::empty));
}

// For a failure that the node's facts do not explain.
Finding by_errno_alone(const JobCall& fault, Operation operation, Code otherwise) {
  const Meaning* meaning = meaning_of(operation, fault.error);
  Finding finding{.code = otherwise,
                  .status = Status::fail,
                  .confidence = Confidence::suspected,
                  .subjects = devices_of(fault),
                  .message = say("The job's call of {} failed, and this node's files do not show why.", fault.name)};
  if (meaning && !meaning->hint.empty()) finding.message += say(" {}", meaning->hint);
  if (otherwise != Code::job_without_gdr) return finding;
  finding.scope = Scope::process;
  finding.fix.steps = {"# This makes the same call. If it passes where the job runs, look at the job's own options:",
                       fault.nic.empty() ? "gdr-doctor" : "gdr-doctor --nic " + shell_word(fault.nic)};
  return finding;
}

Finding memory_unfit_for_rdma(const JobCall& fault) {
  return {.code = Code::memory_not_rdma_capable,
          .status = Status::fail,
          .scope = Scope::process,
          .subjects = devices_of(fault),
          .message = "CUDA says that no NIC may use this GPU memory: its allocator did not ask for that."};
}

// The node may be ready by a route that the job does not take.
void mention_open_route(const PairState& pair, const JobCall& fault, Finding& finding) {
  const auto open = std::ranges::find_if(all_routes, [&](Route route) { return pair.routes[route].open(); });
  if (open == all_routes.end()) return;
  finding.message += say(" The job asks for {} ({}), although {} is set up on this node.", route_label(fault.route),
                         fault.name, route_label(*open));
  if (!finding.fix.alternative.empty()) return;
  finding.fix.alternative = {say("# Let the job use {}, with a release or an option of {} that has it.",
                                 route_label(*open), caller_of(fault))};
}

Findings causes_of_refusal(const NodeView& view, const JobCall& fault) {
  const PairState* pair = pair_of(view.facts, fault);
  const std::vector<Code> codes = pair ? pair->routes[fault.route].causes : std::vector<Code>();
  const bool route_is_set_up = !pair || pair->routes[fault.route].broke;
  if (fault.memory == JobCall::Memory::gpu_not_for_rdma && route_is_set_up) return {memory_unfit_for_rdma(fault)};
  Findings causes = as_failures(view.findings, codes);
  if (causes.empty()) {
    const Operation operation =
        fault.route == Route::peermem ? Operation::register_pointer : Operation::register_dmabuf;
    return {by_errno_alone(fault, operation, Code::registration_failed)};
  }
  for (Finding& cause : causes) {
    cause.secondary = false;
    mention_open_route(*pair, fault, cause);
  }
  return causes;
}

Finding empty_gid_chosen(const JobCall& fault, const Port& port) {
  const Gid& best = port.gids->front();
  return {.code = Code::roce_gid_missing,
          .status = Status::fail,
          .scope = Scope::process,
          .subjects = {fault.nic},
          .message = say("The job connects from GID index {}, which holds no address. Index {} has one (RoCE v{}, {}).",
                         *fault.gid_index, best.index, best.version, name_of(best.kind)),
          .evidence = {{port.gids.source(), say("nothing at index {}", *fault.gid_index)}},
          .fix = {{say("# Let the job choose its GID, or give it index {}. For NCCL and UCX:", best.index),
                   say("export NCCL_IB_GID_INDEX={0} UCX_IB_GID_INDEX={0}", best.index)}},
          .headline = say("the job uses the empty GID index {}", *fault.gid_index)};
}

Findings causes_of_failed_connection(const NodeView& view, const JobCall& fault) {
  const Port* port = port_of(view.facts.node, fault);
  if (port && fault.gid_index && empty_gid_entry(*port, *fault.gid_index)) return {empty_gid_chosen(fault, *port)};
  const auto is_about_nic = [&](const Finding& finding) { return has(finding.subjects, Subject(fault.nic)); };
  Findings causes = as_failures(filter(view.findings, is_about_nic), {Code::port_down, Code::roce_gid_missing});
  if (!causes.empty()) return causes;
  const bool got_no_answer = has(std::array{ETIMEDOUT, ENETUNREACH, EHOSTUNREACH}, fault.error);
  return {by_errno_alone(fault, Operation::connect, got_no_answer ? Code::peer_unreachable : Code::job_without_gdr)};
}

Findings causes_on_host_side(const NodeView& view, const JobCall& fault) {
  const auto code = control_fault(view.facts, view.facts.trials.pair(fault.gpu, fault.nic).host);
  // No loopback was tried, so the words of that finding would not fit.
  if (code && code != Code::host_loopback_failed) {
    if (Findings causes = as_failures(view.findings, {*code}); !causes.empty()) return causes;
  }
  if (fault.purpose == JobCall::Purpose::register_memory)
    return {by_errno_alone(fault, Operation::register_host, Code::registration_failed)};
  const Operation operation = fault.name == "ibv_open_device" ? Operation::open_device : Operation::make_queue;
  return {by_errno_alone(fault, operation, Code::job_without_gdr)};
}

bool is_setting(const Finding& finding) { return finding.code == Code::env_disables_gdr; }

// A library's own findings are made even where a fault of the node keeps its check from running.
Findings obstacles_to_library(const NodeView& view, const Consumer& library) {
  if (!library.lacks_gdr()) return {};
  Findings known = library.findings;
  for (const Finding& finding : view.findings) {
    const bool is_of_a_library = finding.check.starts_with("jobs.") && finding.check != "jobs.libfabric";
    if (!is_of_a_library) known.push_back(finding);
  }
  return as_failures(known, library.causes);
}

// An unusable rail or a missing GPU fails the node, and still leaves a job its other devices.
Findings obstacles_to_any_program(const NodeView& view) {
  const auto is_alive = [](const PairState& pair) { return pair.is_default && !pair.dead(); };
  const bool has_way = !view.facts.plan.usable.empty() && std::ranges::any_of(view.facts.pairs, is_alive);
  Findings obstacles = view.fault && !has_way ? as_failures(view.findings, {view.fault->code}) : Findings();
  for (const Consumer& library : view.facts.consumers) {
    if (library.uses_gdr != UsesGdr::no) continue;
    for (Finding setting : filter(library.findings, is_setting)) {
      setting.status = Status::fail;
      setting.confidence = Confidence::suspected;
      obstacles.push_back(setting);
    }
  }
  return obstacles;
}

Nics nearer_rails(const Facts& facts, const PairState& pair) {
  Nics nearer;
  for (const PairState& other : facts.pairs_of(*pair.gpu)) {
    if (shares_switch(other.distance) && facts.plan.is_rail(*other.nic) && facts.plan.is_usable(*other.nic))
      nearer.push_back(other.nic);
  }
  return nearer;
}

Fix choose_these_nics(const Facts& facts) {
  return {{"# Let the job use these NICs, and choose among them by its GPU. For NCCL and UCX:",
           say("export NCCL_IB_HCA={} UCX_NET_DEVICES={}", shell_word("=" + rail_ports(facts)),
               shell_word(rail_ports(facts)))}};
}

// The check gives the node's layout as the cause. Here the GPU may have a near NIC that the job passed over.
void blame_choice_of_far_nic(const Facts& facts, Finding& finding) {
  for (const PairState& pair : facts.pairs) {
    const bool is_meant = pair.is_default && has(finding.subjects, Subject(pair.gpu->pci)) &&
                          has(finding.subjects, Subject(pair.nic->name));
    const Nics nearer = is_meant ? nearer_rails(facts, pair) : Nics();
    if (nearer.empty()) continue;
    finding.scope = Scope::process;
    finding.message =
        say("The job sends from {} through {}, and so through the CPU. That is slow. The GPU's own PCIe "
            "switch has {}.",
            gpu_label(*pair.gpu), pair.nic->name, some_of(nic_names(nearer)));
    finding.fix = choose_these_nics(facts);
    return;
  }
}

}  // namespace

Findings causes_of_fault(const NodeView& view, const JobCall& fault) {
  const Attempt& attempt = view.facts.trials.pair(fault.gpu, fault.nic).routes[fault.route];
  Findings causes;
  if (fault.purpose == JobCall::Purpose::connect) {
    causes = causes_of_failed_connection(view, fault);
  } else if (fault.registers_gpu_memory() && attempt.failed()) {
    causes = causes_of_refusal(view, fault);
  } else {
    causes = causes_on_host_side(view, fault);
  }
  const Evidence call{say("{}, called by {}", fault.name, caller_of(fault)), errno_text(fault.error)};
  for (Finding& cause : causes) {
    std::erase_if(cause.evidence, [&](const Evidence& evidence) { return evidence.source == fault.name; });
    cause.evidence.insert(cause.evidence.begin(), call);
  }
  return causes;
}

Findings obstacles_to_gdr(const NodeView& view, const Strings& libraries) {
  if (libraries.empty()) return obstacles_to_any_program(view);
  for (const Consumer& library : view.facts.consumers) {
    if (!has(libraries, library.name)) continue;
    if (Findings obstacles = obstacles_to_library(view, library); !obstacles.empty()) return obstacles;
  }
  return filter(obstacles_to_any_program(view), std::not_fn(is_setting));
}

bool is_ruled_out(const Facts& facts, Code cause) {
  const auto is_set_up = [&](Route route) {
    const auto pairs = filter(facts.pairs, std::mem_fn(&PairState::is_default));
    return !pairs.empty() &&
           std::ranges::all_of(pairs, [&](const PairState& pair) { return pair.routes[route].open(); });
  };
  switch (cause) {
    case Code::peermem_not_loaded:
    case Code::peermem_not_installed:
    case Code::peermem_needs_rebuild:
    case Code::peermem_api_missing:
    case Code::nic_unsupported: return is_set_up(Route::peermem);
    case Code::driver_proprietary: return is_set_up(Route::dmabuf);
    default: return false;
  }
}

// A virtual function has the kind of its card.
bool is_front_end(const Plan& plan, const Nic& nic) {
  const auto is_same_port = [&](const Nic* rail) { return rail->uplink() == nic.uplink(); };
  const auto is_usable = [&](const Nic* rail) { return plan.is_usable(*rail); };
  return std::ranges::none_of(plan.all_rails, is_same_port) && std::ranges::any_of(plan.all_rails, is_usable);
}

Findings warnings_on_paths(const NodeView& view, const Conduct& conduct) {
  constexpr std::array of_ports{Code::port_down, Code::port_slow, Code::port_errors, Code::roce_mtu_mismatch};
  // These checks look only at the pairs that the calls have named.
  constexpr std::array of_paths{Code::topology_far, Code::acs_redirect, Code::iommu_translating, Code::link_degraded,
                                Code::pcie_errors};
  const Facts& facts = view.facts;
  const Strings gpus = conduct.gpus();
  Strings nics;
  Findings warnings;
  for (const PairState& pair : facts.pairs) {
    if (!has(gpus, pair.gpu->pci) || !has(conduct.nics_of(pair.gpu->pci), pair.nic->name)) continue;
    nics.push_back(pair.nic->name);
    append(nics, nic_names(facts.plan.lost_rails(*pair.gpu)));
  }
  const auto is_used = [&](const Subject& subject) { return has(nics, subject.device); };
  for (Finding finding : view.findings) {
    const bool is_on_port = has(of_ports, finding.code) && std::ranges::any_of(finding.subjects, is_used);
    const bool is_on_path = has(of_paths, finding.code) && !nics.empty();
    if (finding.status < Status::warn || (!is_on_port && !is_on_path)) continue;
    finding.status = Status::warn;
    if (finding.code == Code::topology_far) blame_choice_of_far_nic(facts, finding);
    warnings.push_back(finding);
  }
  return warnings;
}

}  // namespace gdr::checks
