#pragma once

#include "commands/command.hpp"
#include "commands/fabric/network/addresses.hpp"

// Who takes part in a `fabric` run, from the options and from what launchers put in the environment.
// These throw a Refusal.
namespace gdr::fabric {

// --hosts, else the nodes of the Slurm step. Every entry has its port, and stands there once.
HostList host_list_of(const Options& options);
// --rank, else the place of this host's name or address.
Rank own_rank(const Options& options, const HostList& list, const Examination& examination);
// A launcher started several tasks on a host that is listed once, and this is not the first of them.
bool is_surplus_task(const Options& options, const HostList& list, Rank rank);
// As reports name them: with the port only where the name alone would not tell two apart.
Strings host_labels(const HostList& list);
std::string digest_of(const HostList& list);
// What the scheduler or launcher calls this job; empty where none says.
std::string job_of(const Environment& environment, const HostList& list);

}  // namespace gdr::fabric
