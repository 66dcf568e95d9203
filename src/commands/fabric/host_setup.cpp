#include "checks/plan/plan.hpp"
#include "commands/fabric/fabric.hpp"
#include "gdr/library.hpp"

namespace gdr::fabric {
namespace {

Family family_of(Gid::Kind kind) {
  switch (kind) {
    case Gid::Kind::ipv4: return Family::ipv4;
    case Gid::Kind::ipv6: return Family::ipv6;
    case Gid::Kind::link_local: break;
  }
  return Family::link_local;
}

void describe_port(const Port& port, const PortChoice& choice, RailRecord& rail) {
  if (port.ethernet()) rail.medium = Medium::roce;
  for (const Gid& gid : port.gids.value_or({})) {
    rail.has_routable_address = rail.has_routable_address || gid.kind != Gid::Kind::link_local;
    if (gid.index != choice.gid_index) continue;
    rail.family = family_of(gid.kind);
    rail.roce_version = static_cast<std::uint8_t>(gid.version);
  }
  const auto partition = static_cast<std::size_t>(choice.partition_index);
  if (partition < port.partition_keys.size())
    rail.partition = static_cast<std::uint16_t>(port.partition_keys[partition]);
  rail.subnet_manager = static_cast<std::uint16_t>(port.subnet_manager.value_or(0));
}

// A library that is not installed has no version to compare, since jobs bring their own.
std::vector<JobSetting> job_settings(const Facts& facts) {
  std::vector<JobSetting> settings;
  for (const Library* library : libraries()) {
    if (library->version) settings.push_back({say("{} version", library->title), library->version(facts)});
    for (const std::string& name : words(library->shared_variables))
      settings.push_back({name, facts.node.settings.variable(name).value_or("not set")});
    if (!library->shared_settings) continue;
    for (const Setting& setting : library->shared_settings(facts))
      settings.push_back({setting.name, std::string(trim(setting.value))});
  }
  return settings;
}

// Those that a job would take, the likeliest first.
std::vector<Route> jobs_routes(const Facts& facts, const Nic& nic) {
  const auto picks_dmabuf = [&](const Library* library) {
    return library->opt_out_of && !library->opt_out_of(facts, Route::dmabuf).empty();
  };
  std::vector<Route> routes{Route::dmabuf, Route::peermem};
  if (std::ranges::none_of(libraries(), picks_dmabuf)) std::ranges::reverse(routes);
  if (jobs_port_choice(facts.node, nic, Port{}).prefers_data_direct) routes.insert(routes.begin(), Route::data_direct);
  return routes;
}

// A rail that the job's list leaves out is not tested, unless --nic asks for it.
bool is_wanted_rail(const Facts& facts, const Nic& nic) {
  const auto is_used = [&](const Port& port) { return jobs_port_choice(facts.node, nic, port).used; };
  const bool used = !facts.policy.nics.empty() || nic.ports.empty() || std::ranges::any_of(nic.ports, is_used);
  return used && facts.plan.is_rail_in_scope(nic) && !facts.plan.is_withheld(nic);
}

const Port* port_to_test(const Facts& facts, const Nic& nic) {
  for (const Port& port : nic.ports) {
    if (has(facts.plan.named_ports, &port)) return &port;
  }
  for (const Port& port : nic.ports) {
    if (facts.policy.nics.empty() && !port.down() && jobs_port_choice(facts.node, nic, port).used) return &port;
  }
  return nic.best_port();
}

// An EFA may be unable to reach itself and yet reach others, so it need only have registered memory.
bool is_testable(const Facts& facts, const Nic& nic) {
  const Trials& trials = facts.trials;
  const auto rules_out = [&](const PairTrial* trial) {
    if (nic.family == NicFamily::efa) return !trial->host.registered || trial->no_transport;
    return !trials.control_passed(nic.name);
  };
  const bool interrupted = std::ranges::count(trials.interruptions, nic.name, &Interruption::nic) > 0;
  const bool verbs_work = trials.verbs && !trials.verbs->result.failed();
  return facts.plan.is_usable(nic) && verbs_work && !interrupted &&
         std::ranges::none_of(trials.of_nic(nic.name), rules_out);
}

// By the route that a job would take of those that work. With Data Direct only the driver knows which GPU is the
// NIC's own, so any that it worked with will do. A GPU that has no rail yet comes first.
void choose_gpu(const Facts& facts, const Nic& nic, const std::vector<RailSetup>& earlier_rails, RailSetup& rail) {
  for (const Route route : jobs_routes(facts, nic)) {
    std::vector<const Gpu*> gpus;
    for (const PairState& pair : facts.pairs) {
      if (pair.nic != &nic || (!pair.is_default && route != Route::data_direct)) continue;
      const PairTrial& trial = facts.trial(pair);
      const Outcome enough = trial.host.outcome == Outcome::works ? Outcome::works : Outcome::registers;
      if (trial.routes[route].outcome == enough) gpus.push_back(pair.gpu);
    }
    if (gpus.empty()) continue;
    const auto rails_of = [&](const Gpu* gpu) { return std::ranges::count(earlier_rails, gpu, &RailSetup::gpu); };
    rail.gpu = std::ranges::min(gpus, {}, rails_of);
    rail.route = route;
    if (facts.plan.instances.contains(rail.gpu->pci)) rail.mig_instance = facts.plan.instances.at(rail.gpu->pci);
    return;
  }
}

void add_rail(const Facts& facts, std::size_t position, const Wishes& wishes, HostSetup& setup) {
  const Nic& nic = *facts.plan.all_rails[position];
  RailRecord record{.nic = nic.name,
                    .pci = nic.pci,
                    .position = static_cast<std::uint16_t>(position),
                    .usable = is_testable(facts, nic)};
  record.most_megabits = static_cast<std::int32_t>(path_rate(facts.node, nic) * 1000);
  RailSetup rail{.nic = nic};
  if (const Port* port = port_to_test(facts, nic)) {
    rail.choice = jobs_port_choice(facts.node, nic, *port);
    describe_port(*port, rail.choice, record);
    rail.nic.ports = {*port};
  }
  if (nic.family == NicFamily::efa) record.medium = Medium::efa;
  if (record.usable && wishes.gpu_memory) choose_gpu(facts, nic, setup.rails, rail);
  if (rail.gpu) record.gpu = rail.gpu->pci;
  setup.record.rails.push_back(std::move(record));
  setup.rails.push_back(std::move(rail));
}

bool holds_without_gpus(const Finding& finding) {
  const auto check = std::ranges::find(registry(), finding.check, &Check::id);
  return check != registry().end() && !check->needs_gpu();
}

}  // namespace

HostSetup set_up_host(const Report& own_check, Rank rank, const Wishes& wishes) {
  const Facts& facts = *own_check.facts;
  HostSetup setup{{.rank = rank,
                   .rails_on_host = static_cast<std::uint16_t>(facts.plan.all_rails.size()),
                   .gpus_on_host = static_cast<std::uint16_t>(facts.node.gpus.size()),
                   .settings = job_settings(facts),
                   .findings = wishes.gpu_memory ? own_check.findings : filter(own_check.findings, holds_without_gpus),
                   .proven_alone = !wishes.gpu_memory || !own_check.root_index}};
  if (!setup.record.proven_alone) setup.record.findings.at(*own_check.root_index).secondary = false;
  for (std::size_t position = 0; position < facts.plan.all_rails.size() && setup.rails.size() < most::rails;
       ++position) {
    if (is_wanted_rail(facts, *facts.plan.all_rails[position])) add_rail(facts, position, wishes, setup);
  }
  return setup;
}

}  // namespace gdr::fabric
