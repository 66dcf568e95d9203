// Will UCX use GPUDirect RDMA? Distance does not stop it.
#include "checks/libraries/ucx/ucx.hpp"
#include "base/numbers.hpp"
#include "checks/libraries/route_choice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// UCX's files are INI files. Spaces do not count, a comment may follow a value, and an indented line replaces the
// value of the line before it.
class UcxFileReader {
 public:
  UcxFileReader(std::string path, bool knows_conditions)
      : path_(std::move(path)), knows_conditions_(knows_conditions) {}

  void read(const std::string& line) {
    const std::string_view content = without_bom(line);
    if (content.starts_with('[')) {
      name_.clear();
      for_other_machines_ = false;
      return;
    }
    std::string_view value = trim(content);
    const bool continues = !name_.empty() && (content.starts_with(' ') || content.starts_with('\t'));
    if (!continues) {
      const std::size_t separator = content.find_first_of("=:");
      if (separator == content.npos) return;
      name_ = trim(content.substr(0, separator));
      value = content.substr(separator + 1);
      value = trim(value.substr(0, std::min(value.find(" ;"), value.find("\t;"))));
    }
    // Whether a condition holds here is not judged.
    if (knows_conditions_ && is_one_of(name_, {"CPU vendor", "CPU model", "Product name"})) for_other_machines_ = true;
    if (!for_other_machines_) settings_.insert(settings_.begin(), {name_, std::string(value), path_, line});
  }

  // The last line first, since it wins.
  const std::vector<Setting>& settings() const { return settings_; }

 private:
  std::string path_;
  bool knows_conditions_;
  std::string name_;
  bool for_other_machines_ = false;
  std::vector<Setting> settings_;
};

// prefix[first-last]suffix
bool range_holds(std::string_view pattern, std::string_view name) {
  const auto [prefix, rest] = cut(pattern, '[');
  const auto [range, suffix] = cut(rest, ']');
  const auto first = parse_integer(cut(range, '-').first);
  const auto last = parse_integer(cut(range, '-').second);
  if (!first || !last || !name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) return false;
  const auto number = parse_integer(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
  return number && *first <= *number && *number <= *last;
}

// UCX_TLS is "all", a list, or a list behind ^ to leave out.
bool transports_admit(const std::optional<Setting>& transports, const Strings& aliases) {
  if (!transports || transports->value == "all") return true;
  const bool excludes = transports->value.starts_with('^');
  const Strings listed = split(transports->value.substr(excludes ? 1 : 0), ",");
  const auto is_named = [&](const std::string& alias) { return has(listed, alias) || has(listed, "\\" + alias); };
  return std::ranges::any_of(aliases, is_named) != excludes;
}

// Each of UCX's transports for this NIC, by all of its names. RC and DC set their connections up over UD. With
// `with_helpers`, UD answers to their names too.
std::vector<Strings> rdma_transports(const Nic& nic, bool with_helpers) {
  Strings ud_verbs{"ud_verbs", "ud_v", "ud", "ib"};
  Strings ud_mlx5{"ud_mlx5", "ud_x", "ud", "ib"};
  if (with_helpers) {
    append(ud_verbs, {"rc_v", "rc"});
    append(ud_mlx5, {"rc_x", "rc", "dc_x", "dc"});
  }
  if (nic.family == NicFamily::efa) return {{"srd", "ib"}, ud_verbs};
  std::vector<Strings> transports{{"rc_verbs", "rc_v", "rc", "ib"}, ud_verbs};
  if (nic.family == NicFamily::mlx5)
    append(transports, {{"rc_mlx5", "rc_x", "rc", "ib"}, {"dc_mlx5", "dc_x", "dc", "ib"}, ud_mlx5});
  return transports;
}

class UcxRules {
 public:
  UcxRules(const Facts& facts, LibraryVersion version) : facts_(facts), version_(std::move(version)) {
    for (const std::string& path : version_.has(ucx::reads_files) ? ucx::settings_files(facts.node) : Strings{}) {
      UcxFileReader reader(path, version_.has(ucx::knows_conditions));
      for (const std::string& line : facts.node.settings.lines_of(path)) reader.read(line);
      append(file_settings_, reader.settings());
    }
  }

  GdrUse judge() const {
    if (const auto settled = by_switches_alone()) return *settled;
    const RouteRules rules = route_rules();
    return judge_gpus(facts_, [&](const Gpu&, const PairStates& usable) { return judge_nics(usable, rules); });
  }

 private:
  std::optional<Setting> find(ucx::Variable wanted) const {
    if (auto setting = facts_.node.settings.setting(wanted.name)) return setting;
    const auto found = std::ranges::find(file_settings_, wanted.name, &Setting::name);
    if (found == file_settings_.end()) return std::nullopt;
    return *found;
  }

  bool means_no(const std::string& value) const {
    return is_one_of(lower(value), {"n", "no", "0"}) || (value == "off" && version_.has(ucx::knows_on_and_off));
  }

  bool is_valid_switch(const std::string& value) const {
    return means_no(value) || is_one_of(lower(value), {"y", "yes", "1", "try", "maybe"}) ||
           (value == "on" && version_.has(ucx::knows_on_and_off));
  }

  std::optional<Setting> dmabuf_switch() const {
    return version_.has(ucx::has_dmabuf_switch) ? find("UCX_CUDA_COPY_DMABUF") : std::nullopt;
  }

  std::optional<GdrUse> by_switches_alone() const {
    const auto gdr_switch = find("UCX_IB_GPU_DIRECT_RDMA");
    for (const auto& setting : {gdr_switch, dmabuf_switch()}) {
      if (setting && !is_valid_switch(setting->value))
        return turned_off(*setting, "UCX knows only yes, no and try, and refuses this value.", "try");
    }
    if (gdr_switch && means_no(gdr_switch->value))
      return turned_off(*gdr_switch, "UCX uses neither route, and copies through host memory.", "try");
    const auto transports = find("UCX_TLS");
    if (transports_admit(transports, {"cuda", "cuda_copy"})) return std::nullopt;
    return turned_off(*transports, "Without cuda_copy, UCX does not recognise GPU memory.", "all");
  }

  RouteRules route_rules() const {
    RouteRules rules{.knows_dmabuf = version_.has(ucx::has_dmabuf),
                     .fallback = Fallback::after_failed_export,
                     .peer_markers = {marker::nv_mem}};
    if (version_.has(ucx::detects_nvidia_peermem))
      append(rules.peer_markers, {marker::nvidia_peermem, marker::nv_peer_mem});
    if (version_.has(ucx::detects_efa_peermem)) rules.peer_markers.push_back(marker::efa_nv_peermem);
    if (const auto setting = dmabuf_switch(); setting && means_no(setting->value))
      rules.dmabuf_off = turned_off(*setting, "This turns off dma-buf, and UCX finds no peer memory.", "try");
    return rules;
  }

  // Names are compared exactly. There are no wildcards.
  bool devices_admit(const std::optional<Setting>& devices, const Nic& nic, int port) const {
    if (!devices) return true;
    const bool excludes = version_.has(ucx::knows_short_names) && devices->value.starts_with('^');
    const Strings listed = split(devices->value.substr(excludes ? 1 : 0), ",");
    Strings names{say("{}:{}", nic.name, port)};
    if (version_.has(ucx::knows_short_names)) names.push_back(nic.name);
    const auto matches = [&](const std::string& entry) {
      const auto in_range = [&](const std::string& name) { return range_holds(entry, name); };
      return has(names, entry) || (version_.has(ucx::knows_ranges) && std::ranges::any_of(names, in_range));
    };
    return has(listed, "all") || std::ranges::any_of(listed, matches) != excludes;
  }

  bool admits_a_port(const std::optional<Setting>& devices, const Nic& nic) const {
    if (nic.ports.empty()) return devices_admit(devices, nic, 1);
    return std::ranges::any_of(
        nic.ports, [&](const Port& port) { return !port.down() && devices_admit(devices, nic, port.number); });
  }

  GdrUse judge_nics(const PairStates& usable, const RouteRules& rules) const {
    const auto devices = find("UCX_NET_DEVICES");
    const PairStates listed = filter(usable, [&](const PairState* pair) { return admits_a_port(devices, *pair->nic); });
    if (listed.empty()) {
      return turned_off(*devices, "This names no usable RDMA port. UCX wants exact names, such as mlx5_0:1.",
                        rail_ports(facts_));
    }
    const auto transports = find("UCX_TLS");
    const bool excludes_helpers = transports && transports->value.starts_with('^') && !version_.has(ucx::keeps_helpers);
    const PairStates reachable = filter(listed, [&](const PairState* pair) {
      return std::ranges::any_of(rdma_transports(*pair->nic, excludes_helpers),
                                 [&](const Strings& aliases) { return transports_admit(transports, aliases); });
    });
    if (reachable.empty()) return turned_off(*transports, "This leaves UCX no RDMA transport.", "all");
    const auto judge_pair = [&](const PairState* pair) { return judge_route_choice(facts_, *pair, rules); };
    return combine(collect(nearest_pairs(reachable), judge_pair), "NIC");
  }

  const Facts& facts_;
  LibraryVersion version_;
  std::vector<Setting> file_settings_;  // the one that wins first
};

std::string ucx_version(const Facts& facts) { return facts.trials.libraries.find(ucx::version_step).value_or(""); }

// One that is not installed is taken to be current. A passive run does not load one that is, and so lacks its version.
GdrUse judge_ucx(const Facts& facts) {
  const LibraryVersion version(ucx_version(facts));
  GdrUse use = UcxRules(facts, version).judge();
  if (version.known() || !facts.node.library(ucx::soname).known()) return use;
  const LibraryVersion before_new_device_names(ucx::detects_efa_peermem.since);
  if (UcxRules(facts, before_new_device_names).judge().uses_gdr == use.uses_gdr) return use;
  return {UsesGdr::unknown, say("UCX_NET_DEVICES has a form that UCX knows only from {}, and its version was not read",
                                ucx::knows_short_names.since)};
}

void check_ucx(const Facts& facts, CheckResult& out) { report_consumer(facts, "ucx", out); }

Consumer assess_ucx(const Facts& facts) {
  const auto trouble = why_library_did_not_load(facts, ucx::soname, "ucp_get_version");
  return consumer_from(trouble ? in_doubt(judge_ucx(facts), *trouble) : judge_ucx(facts));
}

const Check jobs_ucx{
    .id = "jobs.ucx",
    .area = "ucx",
    .title = "UCX will use GDR",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr, Code::job_without_gdr, Code::not_observed},
    .run = check_ucx,
};

}  // namespace

extern const Library ucx_library{
    .name = "ucx",
    .title = "UCX",
    .soname = ucx::soname,
    .variables = ucx::variables,
    .settings_files = ucx::settings_files,
    .public_names = "ucx.conf hpcx",
    .changes = ucx::changes,
    .version = ucx_version,
    .checks = {&jobs_ucx},
    .assess = assess_ucx,
    .lists_nic = [](const Node& node, const Nic& nic) { return node.settings.lists("UCX_NET_DEVICES", nic.name); },
    .shared_variables = "UCX_TLS",
    .log_rules = ucx::log_rules,
    .topics = "ucx",
    .topic_codes = {Code::env_disables_gdr, Code::env_value_ignored, Code::job_without_gdr, Code::topology_far},
    .hides_version = [](const Node& node) { return node.library(ucx::soname).known(); },
    .ask_version = ucx::ask_version,
};

}  // namespace gdr::checks
