// Reading a good node's report, and what a policy and a capture keep of it.
#include "base/errors.hpp"
#include "commands/fleet/inventory.hpp"
#include "commands/like/good_node.hpp"

namespace gdr {
namespace {

SavedJson only_members(const SavedJson& object, std::initializer_list<const char*> names) {
  SavedJson kept = SavedJson::object();
  for (const char* name : names) {
    if (object.contains(name)) kept[name] = object.at(name);
  }
  return kept;
}

SavedJson only_members_of_each(const SavedJson& list, std::initializer_list<const char*> names) {
  return collect(list, [&](const SavedJson& item) { return only_members(item, names); });
}

SavedJson anonymous_nic(const SavedJson& nic) {
  SavedJson kept = only_members(nic, {"name", "pci", "model", "rail", "board_id", "firmware", "driver", "numa_node",
                                      "link", "iommu", "has_iommu", "uplinks"});
  kept["ports"] = only_members_of_each(member(nic, "ports"),
                                       {"number", "state", "link_layer", "rate_gbps", "mtu", "gid_kinds", "partition"});
  return kept;
}

// A subject may also be a user's file.
SavedJson anonymous_finding(const SavedJson& finding) {
  const auto is_no_path = [](const std::string& subject) { return !contains(subject, "/"); };
  SavedJson kept = only_members(finding, {"code", "check", "status"});
  kept["subjects"] = filter(texts_of(member(finding, "subjects")), is_no_path);
  return kept;
}

}  // namespace

SavedJson read_good_report(const std::string& path) {
  try {
    SavedJson report = only_report_in(path, read_report_text(path));
    if (!is_one_of(text_of(report, "verdict"), {"ready", "likely-ready"})) {
      throw std::invalid_argument(
          say("is not of a good node: it says {}, for {}", text_of(report, "verdict"), text_of(report, "root_cause")));
    }
    parse_policy(options_like(report, {}));
    return report;
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, say("--like {}: {}", path, error.what()));
  }
}

// The numbers of GPUs and rails overrule the guesses at how the node was built. A list of NICs says itself how many
// rails there are.
PolicyOptions options_like(const SavedJson& good, const PolicyOptions& own) {
  PolicyOptions options = options_in(good, {"nic", "bandwidth"});
  options["expect-gpus"] = std::to_string(member(good, "gpus").size());
  if (parse_policy(own).nics.empty() && marks_its_rails(good))
    options["expect-rails"] = std::to_string(active_rails_in(good).size());
  options[like_report_option] = good.dump();
  return options;
}

std::string anonymous_good_report(const std::string& text) {
  const SavedJson good = parse_saved_json(text);
  SavedJson kept = only_members(good, {"source", "verdict", "selection", "driver", "rdma", "modules", "libraries"});
  kept["policy"] = only_members(member(good, "policy"), {"all_pairs", "bandwidth"});
  kept["node"] =
      only_members(member(good, "node"), {"kernel", "kernel_log_read", "architecture", "distribution", "product"});
  kept["checks"] = only_members_of_each(member(good, "checks"), {"id", "status"});
  kept["findings"] = collect(member(good, "findings"), anonymous_finding);
  kept["gpus"] =
      only_members_of_each(member(good, "gpus"), {"pci", "name", "index", "vbios", "bar1_bytes", "driver", "numa_node",
                                                  "link", "iommu", "has_iommu", "uplinks", "data_direct", "probe"});
  kept["nics"] = collect(member(good, "nics"), anonymous_nic);
  kept["pairs"] = only_members_of_each(member(good, "pairs"), {"gpu", "nic", "selected", "routes", "bandwidth"});
  return kept.dump();
}

}  // namespace gdr
