#include "commands/explain/explain.hpp"
#include "gdr/library.hpp"

namespace gdr {
namespace {

struct Topic {
  std::string_view words;  // that mean the same, separated by spaces
  Causes codes;
};

// Symptoms, and other names for things. A word that is part of a code's name needs no entry.
std::span<const Topic> topics() {
  using enum Code;
  static constexpr auto all = std::to_array<Topic>({
      {"hang hangs hung hanging stuck freeze deadlock timeout watchdog",
       {acs_redirect, iommu_translating, peer_unreachable, roce_mtu_mismatch, port_down, probe_timeout, probe_stuck}},
      {"slow slower performance speed throughput",
       {bandwidth_low, topology_far, acs_redirect, link_degraded, port_slow, env_disables_gdr, peermem_not_loaded}},
      {"corruption corrupted nan garbage", {data_corrupt, acs_redirect, iommu_translating}},
      {"segfault sigsegv crash", {scatter_to_cqe_on, probe_crashed, shm_too_small}},
      {"container docker kubernetes k8s pod",
       {uverbs_node_missing, uverbs_node_denied, memlock_low, verbs_provider_missing, gpu_hidden, roce_gid_missing,
        shm_too_small}},
      {"ulimit rlimit_memlock ipc_lock", {memlock_low, host_pin_failed}},
      {"cable flap flapping transceiver", {port_errors, port_down, port_slow}},
      {"opensm sm subnet", {port_down, pkey_not_default}},
      {"partition p_key", {pkey_not_default}},
      {"ofed mofed mlnx_ofed doca",
       {rdma_stack_mixed, peermem_api_missing, peermem_needs_rebuild, dmabuf_kernel_unsupported}},
      {"dkms upgrade", {driver_not_built, peermem_needs_rebuild, reboot_breaks_gdr, driver_disk_mismatch}},
      {"dmar smmu vt-d amd-vi", {iommu_translating, acs_redirect}},
      {"aer", {pcie_errors, link_degraded}},
      {"xid ecc dmesg", {gpu_error, kernel_log_errors}},
      {"numa pix pxb phb distance", {topology_far, topology_hidden}},
      {"vm", {topology_hidden, vgpu_rdma_off, acs_redirect}},
      {"expandable_segments cumemcreate", {vmm_registration_failed}},
      {"fabricmanager nvswitch", {fabric_manager_not_ready}},
      {"geforce rtx", {gpu_unsupported}},
  });
  return all;
}

// The word as the names of codes spell it.
std::string code_spelling(const std::string& word) {
  constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"nvidia_peermem", "peermem"},
      {"nvidia-peermem", "peermem"},
      {"nv_peer_mem", "peermem"},
      {"dma-buf", "dmabuf"},
      {"dma_buf", "dmabuf"},
      {"ib_uverbs", "uverbs"},
      {"libibverbs", "verbs"},
      {"libcuda", "cuda"},
      {"/dev/gdrdrv", "gdrdrv"},
      {"/dev/infiniband", "uverbs"},
      {"/dev/shm", "shm"},
      {"bar", "bar1"},
      {"mlx5_scatter_to_cqe", "scatter"},
  });
  for (const auto& [other, usual] : spellings) {
    if (word == other) return std::string(usual);
  }
  return replace_all(word, "_", "-");
}

std::vector<Code> codes_about(const std::string& word) {
  std::vector<Code> codes;
  for (const Topic& topic : topics()) {
    if (has(words(topic.words), word)) codes.assign(topic.codes.begin(), topic.codes.end());
  }
  for (const Library* library : libraries()) {
    if (!is_listed(word, library->topics)) continue;
    for (const Code code : library->topic_codes) add_once(codes, code);
  }
  const std::string part = say("-{}-", code_spelling(word));
  for (const CodeEntry& known : catalogue()) {
    if (contains(say("-{}-", known.name), part)) add_once(codes, known.code);
  }
  return codes;
}

// Empty unless a word is about libraries that can be required.
std::string how_to_ask_libraries(const Strings& asked) {
  Strings commands;
  for (const Library* library : libraries()) {
    const auto is_about_it = [&](const std::string& word) { return is_listed(word, library->topics); };
    if (library->assess && std::ranges::any_of(asked, is_about_it))
      commands.push_back(say("gdr-doctor --require {} (for {})", library->name, library->title));
  }
  if (commands.empty()) return "";
  return say("To learn whether it will use GDR, run this in the job's container: {}.", join(commands, ", or "));
}

}  // namespace

// Of several words, each must be known. The codes that all of them share count; failing those, the last word's.
std::optional<Explanation> explain_topic(const std::string& text) {
  constexpr std::size_t most_words = 3;
  const Strings asked = words(text);
  if (asked.empty() || asked.size() > most_words) return std::nullopt;
  std::vector<Code> codes;
  for (const std::string& word : asked) {
    const std::vector<Code> own = codes_about(word);
    if (own.empty()) return std::nullopt;
    const std::vector<Code> shared = filter(codes, [&](Code code) { return has(own, code); });
    codes = shared.empty() ? own : shared;
  }
  return Explanation{.subject = Explanation::Matter::topic,
                     .matches = {{.first = {.text = text}, .hint = how_to_ask_libraries(asked), .candidates = codes}}};
}

}  // namespace gdr
