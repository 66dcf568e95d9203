// libibverbs, and the provider library that it needs for each kind of NIC.
#include "checks/advice.hpp"
#include "checks/libraries/library_names.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding verbs_package_missing(const Facts& facts, Code code, const std::string& message) {
  const Scope scope = library_scope(facts.node);
  return {.code = code,
          .status = Status::fail,
          .scope = scope,
          .confidence = facts.live() ? Confidence::proven : Confidence::suspected,
          .message = message,
          .fix = {install(facts.node, scope, {"libibverbs1 ibverbs-providers", "libibverbs", "libibverbs rdma-core"})}};
}

bool provider_is_registered(const Node& node, const Nic& nic) {
  return node.stack.providers.known() && has(*node.stack.providers, nic.provider + ".driver");
}

// The providers of rdma-core whose name and kernel interface have never changed.
bool is_stable_provider(const Nic& nic) { return is_one_of(nic.provider, {"mlx5", "efa", "bnxt_re"}); }
constexpr std::int64_t stable_provider_abi = 1;

// Without a call, only the distribution's own library can be checked against /etc/libibverbs.d.
bool provider_file_missing(const Node& node, const Nic& nic) {
  const std::string library = node.library(soname::verbs).value_or("");
  const bool of_distribution = library.starts_with("/usr/lib") || library.starts_with("/lib");
  const bool folder_seen = node.stack.providers.known() || node.stack.providers.absent();
  return is_stable_provider(nic) && of_distribution && folder_seen && !provider_is_registered(node, nic);
}

// A provider refuses a kernel driver whose ABI version it does not know, and installing it again changes nothing.
Finding provider_missing(const Facts& facts, const Nic& nic) {
  Finding finding = verbs_package_missing(facts, Code::verbs_provider_missing,
                                          "libibverbs has no provider library for the NIC, so programs do not see it.");
  finding.subjects = {nic.name};
  finding.evidence = {{facts.live() ? "ibv_get_device_list" : "/etc/libibverbs.d", "has nothing for " + nic.name}};
  const bool vendors_abi = is_stable_provider(nic) && nic.verbs_abi.known() && *nic.verbs_abi != stable_provider_abi;
  if (vendors_abi) {
    finding.message =
        say("The NIC's kernel driver is its vendor's own, with ABI version {}, and no provider library here knows that "
            "version. The distribution's package would change nothing.",
            *nic.verbs_abi);
    finding.fix.steps = {say(
        "# Install the {} provider library from the same vendor release as the host's kernel driver.", nic.provider)};
  } else if (provider_is_registered(facts.node, nic)) {
    finding.message = say(
        "The provider library {} is registered, and does not take the NIC: its file is missing, or it was built for "
        "another ABI version of the kernel driver.",
        nic.provider);
    finding.fix.steps = {"# Reinstall the provider from the same source as the kernel driver. This names the cause:",
                         "IBV_SHOW_WARNINGS=1 ibv_devices"};
  } else {
    return finding;
  }
  if (nic.verbs_abi.known()) finding.evidence.push_back({nic.verbs_abi.source(), std::to_string(*nic.verbs_abi)});
  return finding;
}

void report_providers(const Facts& facts, CheckResult& out) {
  const Nics given = filter(facts.plan.candidates, [](const Nic* nic) { return !nic->node.closed(); });
  const Nics unserved = facts.live()
                            ? without_provider(facts.trials, given)
                            : filter(given, [&](const Nic* nic) { return provider_file_missing(facts.node, *nic); });
  const Nics served = filter(given, [&](const Nic* nic) { return !is_among(unserved, nic); });
  out.nothing_left = !facts.plan.has_rail_among(served);
  for (const Nic* nic : unserved) {
    const auto weight = weight_of_loss(facts.plan, *nic, !out.nothing_left);
    if (!weight) continue;
    Finding finding = provider_missing(facts, *nic);
    finding.status = *weight;
    out.add(finding);
  }
}

void check_nic_library(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const CallResult listing = facts.trials.verbs.value_or(VerbsListing{}).result;
  if (!node.source->shows_a_process) {
    out.skipped = "libraries are not judged from files";
  } else if (listing.code == CallResult::missing || (!facts.live() && node.library(soname::verbs).absent())) {
    Finding finding = verbs_package_missing(facts, Code::verbs_library_missing, "libibverbs.so.1 cannot be loaded.");
    finding.evidence = {listing.failed() ? call_evidence(listing) : Evidence{soname::verbs, "not on the library path"}};
    out.add(finding);
    out.nothing_left = true;
  } else if (listing.failed()) {
    out.add({.code = Code::host_loopback_failed,
             .status = Status::unknown,
             .message = say("libibverbs cannot list the NICs: {} gives {}.", listing.call, listing.text()),
             .evidence = {call_evidence(listing)}});
  } else {
    report_providers(facts, out);
  }
}

}  // namespace

extern const Check nic_library{
    .id = "nic.library",
    .area = "nics",
    .title = "libibverbs and its providers are installed",
    .needs = {"nic.access"},
    .codes = {Code::verbs_library_missing, Code::verbs_provider_missing, Code::host_loopback_failed},
    .run = check_nic_library,
};

}  // namespace gdr::checks
