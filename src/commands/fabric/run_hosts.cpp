#include "commands/fabric/run_hosts.hpp"

#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "commands/fabric/network/resolver.hpp"
#include "commands/fabric/protocol/schedule.hpp"
#include "commands/hosts_option.hpp"

namespace gdr::fabric {
namespace {

constexpr int usual_port = 18600;
constexpr std::size_t slurm_ports = 64;

// The first of these variables that is set to a number.
std::optional<std::int64_t> launcher_number(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto number = parse_integer(environment.value(name))) return number;
  }
  return std::nullopt;
}

std::string slurm_step(const Environment& environment) {
  return say("{}.{}", environment.value("SLURM_JOB_ID"), environment.value("SLURM_STEP_ID"));
}

// The port goes by the step and the place in it, so that neither two steps on one node nor several slurmd on one
// machine are likely to want the same.
HostList nodes_of_slurm_step(const Environment& environment) {
  const std::string nodes = environment.value("SLURM_STEP_NODELIST");
  if (nodes.empty())
    throw Refusal(Exit::usage, "fabric needs --hosts, the same on every host, unless it is started by srun");
  HostList list{.from_slurm = true};
  const std::size_t first = checksum(slurm_step(environment)) % slurm_ports;
  try {
    for (const std::string& name : parse_host_list(nodes))
      list.hosts.push_back({name, usual_port + static_cast<int>((first + list.hosts.size()) % slurm_ports)});
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, say("SLURM_STEP_NODELIST: {}", error.what()));
  }
  return list;
}

// The host files of MPI and PBS name a host once for each of its tasks.
HostList listed_hosts(const std::string& option) {
  HostList list;
  std::set<std::pair<std::string, int>> seen;
  for (const HostEntry& entry : read_hosts_option(option)) {
    const int port = entry.port.value_or(usual_port);
    if (seen.emplace(lower(entry.name), port).second) list.hosts.push_back({entry.name, port});
  }
  return list;
}

template <class Test>
Ranks ranks_where(const HostList& list, const Test& test) {
  Ranks ranks;
  for (std::size_t rank = 0; rank < list.hosts.size(); ++rank) {
    if (test(lower(list.hosts[rank].name))) ranks.push_back(static_cast<Rank>(rank));
  }
  return ranks;
}

Ranks ranks_named(const HostList& list, const std::string& name) {
  return ranks_where(list, [wanted = lower(name)](const std::string& listed) { return listed == wanted; });
}

// A name needs no DNS, which under Kubernetes learns of a pod only some time after it has started.
Ranks ranks_of_this_host(const HostList& list, const Examination& examination) {
  const std::string own = lower(own_host_name());
  const auto has_own_first_label = [&](const std::string& listed) {
    return cut(listed, '.').first == cut(own, '.').first && !parse_integer(cut(listed, '.').first);
  };
  Ranks ranks = ranks_named(list, examination.process.environment.value("SLURMD_NODENAME"));
  if (ranks.empty()) ranks = ranks_named(list, own);
  if (ranks.empty()) ranks = ranks_where(list, has_own_first_label);
  if (ranks.empty()) ranks = ranks_named(list, own_name_by_address(list, examination));
  return ranks;
}

Rank typed_rank(const std::string& text, std::size_t host_count) {
  const std::optional<std::int64_t> rank = parse_integer(trim(text));
  if (!rank || *rank < 0 || std::cmp_greater_equal(*rank, host_count))
    throw Refusal(Exit::usage, say("--rank: '{}' is not a place in the host list, from 0 to {}", text, host_count - 1));
  return static_cast<Rank>(*rank);
}

}  // namespace

HostList host_list_of(const Options& options) {
  const std::optional<std::string> option = options.flag("hosts");
  HostList list = option ? listed_hosts(*option) : nodes_of_slurm_step(options.environment);
  if (list.hosts.size() < 2)
    throw Refusal(Exit::usage, "fabric needs at least two different hosts; gdr-doctor check tests one alone");
  if (list.hosts.size() > most::hosts)
    throw Refusal(Exit::usage,
                  say("fabric takes at most {} hosts, and the list has {}", most::hosts, list.hosts.size()));
  return list;
}

Rank own_rank(const Options& options, const HostList& list, const Examination& examination) {
  if (const auto text = options.flag("rank")) return typed_rank(*text, list.hosts.size());
  const Ranks ranks = ranks_of_this_host(list, examination);
  if (ranks.size() == 1) return ranks[0];
  if (ranks.empty()) {
    throw Refusal(Exit::usage,
                  say("this host ({}) is not in the host list by name or address; give its place with --rank",
                      lower(own_host_name())));
  }
  const auto task = launcher_number(options.environment,
                                    {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "JOB_COMPLETION_INDEX"});
  if (task && has(ranks, *task)) return static_cast<Rank>(*task);
  throw Refusal(Exit::usage, "this host is in the host list more than once; give each start its place with --rank");
}

bool is_surplus_task(const Options& options, const HostList& list, Rank rank) {
  const auto place_on_host =
      launcher_number(options.environment, {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"});
  return !options.has_flag("rank") && place_on_host > 0 && ranks_named(list, list.hosts[rank].name).size() == 1;
}

Strings host_labels(const HostList& list) {
  std::map<std::string, int> uses;
  for (const HostAddress& host : list.hosts) ++uses[host.name];
  return collect(list.hosts, [&](const HostAddress& host) {
    return uses[host.name] == 1 ? host.name : say("{}:{}", host.name, host.port);
  });
}

std::string digest_of(const HostList& list) {
  std::string text;
  for (const HostAddress& host : list.hosts) text += say(" {}:{}", lower(host.name), host.port);
  return std::to_string(checksum(text));
}

// With --hosts the step is left out even under Slurm: mpirun and pdsh start the hosts of one run in different steps.
std::string job_of(const Environment& environment, const HostList& list) {
  if (list.from_slurm) return "Slurm step " + slurm_step(environment);
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "PMIX_NAMESPACE"}) {
    const std::string id = environment.value(name);
    if (!id.empty()) return say("{}={}", name, id.substr(0, 64));
  }
  return "";
}

}  // namespace gdr::fabric
