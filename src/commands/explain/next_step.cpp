#include "commands/explain/next_step.hpp"

#include "base/hosts.hpp"
#include "commands/explain/hosts.hpp"

namespace gdr {
namespace {

constexpr std::string_view not_about_gdr =
    "The failure is most likely not about GPUDirect RDMA, so a run of gdr-doctor would not find it.";

// Loopback on one node never touches the cable, so it cannot show these.
bool lies_between_hosts(const Match& match) {
  const Code likeliest = match.candidates[0];
  const bool peers_own_path = likeliest == Code::acs_redirect;
  return likeliest == Code::peer_unreachable || likeliest == Code::roce_mtu_mismatch ||
         (match.weight == Weight::peer_error && !peers_own_path);
}

// Only root can read the kernel's log, and the job's container plays no part in it.
bool needs_kernel_log(const Match& match) {
  const Code likeliest = match.candidates[0];
  const bool is_about_the_node = match.program && match.program->printer != Printer::job;
  return is_about_the_node || likeliest == Code::gpu_error || likeliest == Code::kernel_log_errors;
}

std::string where_to_run(const Explanation& explanation) {
  const Match& match = explanation.matches[0];
  if (match.weight == Weight::peer_error) return explanation.common_peer ? explanation.common_peer->name : "the peer";
  return match.first.host.empty() ? "the node" : match.first.host;
}

// Names come from the log, so only those that are safe in a shell enter the command.
NextStep fabric_step(const Sighting& failure) {
  const std::string_view peer = peer_in(failure.text);
  const std::string_view nic = own_nic_in(failure.text);
  const std::string_view peers_nic = peers_nic_in(failure.text);
  NextStep step{
      .advice = "To test the links between the hosts, start this on all of them at once, with srun or with --hosts:",
      .command = "gdr-doctor fabric"};
  if (is_host_name(peer) && peer != failure.host) {
    const std::string host = is_host_name(failure.host) ? failure.host : "THIS_HOST";
    step.advice =
        say("To test that link, start this on {} and on {}. Where they share no home folder, as with pods, first set "
            "GDR_DOCTOR_TOKEN to the same secret word on both. Add --allow-busy if the GPUs are in use.",
            host, peer);
    if (is_host_name(peers_nic) && peers_nic != nic) step.advice += say(" On {}, give --nic {}.", peer, peers_nic);
    step.command += say(" --hosts {},{} --timeout 120", host, peer);
  }
  if (is_host_name(nic)) step.command += say(" --nic {}", nic);
  return step;
}

}  // namespace

NextStep next_step(const Explanation& explanation) {
  if (explanation.unrelated_error || explanation.matches[0].candidates[0] == Code::shm_too_small)
    return {.advice = std::string(not_about_gdr)};
  const Match& match = explanation.matches[0];
  if (lies_between_hosts(match)) return fabric_step(match.first);
  const std::string host = where_to_run(explanation);
  if (needs_kernel_log(match))
    return {.advice = say("To settle it, run this on {}:", host), .command = "sudo gdr-doctor"};
  NextStep step{.advice = say("To settle it, run this on {}, in the job's own container and with its settings:", host),
                .command = "gdr-doctor"};
  const std::string_view proof = match.candidates[0] == Code::nccl_plugin_missing ? "nccl" : match.proof;
  if (!proof.empty()) step.command += say(" --prove {}", proof);
  return step;
}

}  // namespace gdr
