#include "commands/explain/explain.hpp"

#include "base/hosts.hpp"
#include "commands/explain/hosts.hpp"
#include "gdr/check.hpp"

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

// The library that alone can report this code.
const Library* library_of_code(Code code) {
  const auto reports_it = [&](const Check& check) { return has(check.codes, code); };
  if (std::ranges::count_if(registry(), reports_it) != 1) return nullptr;
  const std::string_view id = std::ranges::find_if(registry(), reports_it)->id;
  for (const Library* library : libraries()) {
    if (library->checks.front()->id == id) return library;
  }
  return nullptr;
}

// A line of libibverbs or CUDA may carry the name of the library that called it, or that library may speak next.
std::string_view library_to_require(const Explanation& explanation) {
  if (const Library* library = library_of_code(explanation.matches[0].candidates[0])) return library->name;
  for (const Match& match : explanation.matches) {
    if (!match.program) continue;
    if (!match.program->library.empty()) return match.program->library;
    for (const Library* library : libraries()) {
      const bool is_named = contains(match.first.text, say("{} ", library->title)) ||
                            contains(match.first.text, say("{}.cpp", library->name));
      if (library->assess && is_named) return library->name;
    }
  }
  return "";
}

// The NIC that a line is about, where the cause lies in that NIC. A run would otherwise judge only the rails.
std::string nic_to_examine(const Match& match) {
  using enum Code;
  constexpr std::array of_one_nic{device_missing, port_down, roce_gid_missing, uverbs_node_denied, pkey_not_default};
  constexpr std::array prefixes{"mlx5_", "mlx4_", "bnxt_re", "irdma", "ionic_", "ibp", "rocep", "rdmap"};
  if (!match.program || !has(of_one_nic, match.candidates[0])) return "";
  for (const std::string& word : split(match.first.text, " \t:,;'\"()[]=/")) {
    const auto starts_it = [&](std::string_view prefix) { return word.starts_with(prefix); };
    const bool is_plain = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == word.npos;
    if (is_plain && is_digit(word.back()) && std::ranges::any_of(prefixes, starts_it)) return word;
  }
  return "";
}

// Root's run has none of the job's settings, so it asks only for what the node must provide.
std::string options_for_root(const Match& match) {
  const Library* library = library_of_code(match.candidates[0]);
  return library && !library->name.empty() ? say(" --require {}", library->name) : "";
}

// With one NIC in scope most GPUs are far from it, so no library is then required.
std::string options_that_settle(const Explanation& explanation) {
  const Match& match = explanation.matches[0];
  if (const std::string nic = nic_to_examine(match); !nic.empty()) return " --nic " + nic;
  const Code likeliest = match.candidates[0];
  const bool is_only_a_note = likeliest == Code::scatter_to_cqe_on || likeliest == Code::link_layer_mismatch;
  if (is_only_a_note) return " -v";
  if (likeliest == Code::bandwidth_low) return " --bandwidth";
  std::string options = match.proof.empty() ? "" : say(" --prove {}", match.proof);
  const std::string_view library = library_to_require(explanation);
  if (!library.empty()) options += say(" --require {}", library);
  return options;
}

}  // namespace

NextStep next_step(const Explanation& explanation) {
  if (explanation.unrelated_error || explanation.matches[0].candidates[0] == Code::shm_too_small)
    return {.advice = std::string(not_about_gdr)};
  const Match& match = explanation.matches[0];
  if (lies_between_hosts(match)) return fabric_step(match.first);
  if (match.candidates[0] == Code::job_settings_differ) {
    return {.advice = "To see what differs, start this on all of the hosts at once, in the job's own container:",
            .command = "gdr-doctor fabric"};
  }
  const std::string host = where_to_run(explanation);
  if (needs_kernel_log(match))
    return {.advice = say("To settle it, run this on {}:", host),
            .command = "sudo gdr-doctor" + options_for_root(match)};
  return {.advice = say("To settle it, run this on {}, in the job's own container and with its settings:", host),
          .command = "gdr-doctor" + options_that_settle(explanation),
          .may_be_the_job = has(match.candidates, Code::memory_not_rdma_capable) || match.weight == Weight::follow_on};
}

}  // namespace gdr
