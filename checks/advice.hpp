#pragma once

#include "gdr/check.hpp"

// Fixes and findings that several checks share. Every fix here is safe to paste whole.
namespace gdr::checks {

struct Packages {
  std::string_view apt;
  std::string_view dnf;
  std::string_view zypper;
};
// Inside a container, the host's is not known.
Packager host_packager(const Node& node);
// The command for this distribution, or a sentence where that is not known.
Strings install(const Node& node, Scope scope, const Packages& packages);
Strings rebuild_initramfs(const Node& node);
// Loads it now and, if that works, at every boot.
Strings load_module(const Node& node, const std::string& name);
// Adds to what the site has set, and takes effect at the next boot.
Strings add_kernel_argument(const Node& node, const std::string& argument);

// For a node with fewer active NICs than it should have.
Strings find_inactive_nic_steps();

// The empty slots on these GPUs' switches, one of which held the card that is gone.
std::vector<Location> empty_slots_beside(const Node& node, const MissingRail& gap);

// In a container a library comes with the image, so its faults are not the node's.
inline Scope library_scope(const Node& node) { return node.platform.container ? Scope::process : Scope::node; }

// `what` opens a sentence, such as "The list of RDMA devices".
Finding not_seen(const std::string& what, const Evidence& gap);

template <class T>
Finding not_seen(const std::string& what, const Observed<T>& fact) {
  const std::string state(fact.known() ? "incomplete" : name_of(fact.gap()));
  return not_seen(what, Evidence{fact.source().empty() ? what : fact.source(), state});
}

constexpr const char* files_only = "only files were read";
// A proof passes only on what it saw, and is otherwise skipped for this reason.
inline const char* unproven(const Facts& facts, const char* why) { return facts.live() ? why : files_only; }

Evidence module_evidence(const Node& node, const std::string& name);
// The kernel's line, and when it came.
Evidence quote_of(const KernelLine& line);
Evidence driver_evidence(const Node& node, const Nic& nic);
inline Evidence call_evidence(const CallResult& result) { return {result.call, result.text()}; }
Strings pci_addresses(const std::vector<const Gpu*>& gpus);
Strings nic_names(const std::vector<const Nic*>& nics);

// A rail outside the scope, which may have been opened to compare a twin with. Its faults are not reported.
bool serves_only_as_control(const Facts& facts, const Nic& nic);

}  // namespace gdr::checks
