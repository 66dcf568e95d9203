#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr::checks {
namespace {

Finding not_installed(const Facts& facts, Code code, const std::string& message) {
  const Scope scope = library_scope(facts.node);
  return {.code = code,
          .status = Status::fail,
          .scope = scope,
          .confidence = facts.live() ? Confidence::proven : Confidence::suspected,
          .message = message,
          .fix = {install(facts.node, scope, {"libibverbs1 ibverbs-providers", "libibverbs", "libibverbs rdma-core"})}};
}

// Without a call, only the distribution's own library can be held against /etc/libibverbs.d.
bool provider_file_missing(const Node& node, const Nic& nic) {
  const std::string library = node.library(soname::verbs).value_or("");
  const bool seen = node.stack.providers.known() || node.stack.providers.absent();
  const char* file = nic.family == NicFamily::mlx5  ? "mlx5.driver"
                     : nic.family == NicFamily::efa ? "efa.driver"
                                                    : nullptr;
  return file && seen && (library.starts_with("/usr/lib") || library.starts_with("/lib")) &&
         !has(node.stack.providers.value_or({}), file);
}

void check_nic_library(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  if (node.mode == Mode::sysroot) {
    out.skipped = "libraries are not judged in a sysroot";
    return;
  }
  const CallResult listing = facts.trials.verbs.value_or(VerbsListing{}).result;
  if (listing.code == CallResult::missing || (!facts.live() && node.library(soname::verbs).absent())) {
    Finding finding = not_installed(facts, Code::verbs_library_missing, "libibverbs.so.1 cannot be loaded.");
    finding.evidence = {listing.failed() ? call_evidence(listing) : Evidence{soname::verbs, "not on the library path"}};
    out.add(finding);
    out.nothing_left = true;
    return;
  }
  if (listing.failed()) {
    return out.add(
        {.code = Code::host_loopback_failed,
         .status = Status::unknown,
         .message = say("libibverbs cannot list the NICs that sysfs shows: {} gives {}.", listing.call, listing.text()),
         .evidence = {call_evidence(listing)}});
  }
  const auto given = filter(facts.plan.candidates, [](const Nic* nic) { return !nic->node.closed(); });
  const Nics unserved = facts.live() ? without_provider(facts.trials, given)
                                     : filter(given, [&](const Nic* nic) { return provider_file_missing(node, *nic); });
  out.nothing_left = unserved.size() == given.size();
  for (const Nic* nic : unserved) {
    Finding finding = not_installed(facts, Code::verbs_provider_missing,
                                    "sysfs and /dev have the NIC, and libibverbs has no provider library for it.");
    finding.status = loss_of(facts, *nic, out.nothing_left);
    finding.subjects = {nic->name};
    finding.evidence = {{facts.live() ? "ibv_get_device_list" : "/etc/libibverbs.d", "has nothing for " + nic->name}};
    out.add(finding);
  }
}

}  // namespace

const Check nic_library{
    .id = "nic.library",
    .area = "nics",
    .title = "libibverbs and its providers are installed",
    .needs = {"nic.access"},
    .codes = {Code::verbs_library_missing, Code::verbs_provider_missing, Code::host_loopback_failed},
    .run = check_nic_library,
};

}  // namespace gdr::checks
