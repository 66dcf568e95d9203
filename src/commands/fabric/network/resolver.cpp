#include "commands/fabric/network/resolver.hpp"

#include <thread>

namespace gdr::fabric {
namespace {

constexpr Seconds ask_again_after{1};

// Tells the first name that has an address of this machine. Returns whether asking again could give another answer.
bool search_for_own_name(Channel& channel, const HostList& list) {
  channel.announce("the look-up of this host in the list");
  const Strings own = own_addresses();
  bool some_unknown = false;
  for (const HostAddress& host : list.hosts) {
    const Strings addresses = resolve(host.name);
    some_unknown = some_unknown || addresses.empty();
    if (std::ranges::find_first_of(addresses, own) == addresses.end()) continue;
    channel.tell(host.name);
    return false;
  }
  return some_unknown;
}

}  // namespace

// A name is asked for again for as long as its host is dialled in vain: a pod's name may still have an old address.
Strings Resolver::addresses_of(const std::string& name) {
  Entry& entry = entries_[name];
  if (entry.worker) {
    for (const std::string& line : supervisor_.take_told(*entry.worker)) entry.addresses = words(line);
    if (supervisor_.ending(*entry.worker)) entry.worker.reset();
  } else if (!entry.asked || Clock::now() - *entry.asked > ask_again_after) {
    const bool asks_slurm = asks_slurm_ && entry.addresses.empty();
    const auto look_up = [name, asks_slurm](Channel& channel) {
      channel.announce("getaddrinfo");
      Strings addresses = resolve(name);
      if (addresses.empty() && asks_slurm) addresses = resolve(slurm_address(name));
      if (!addresses.empty()) channel.tell(join(addresses, " "));
    };
    entry.worker = supervisor_.start({.body = look_up});
    entry.asked = Clock::now();
  }
  return entry.addresses;
}

std::string own_name_by_address(const HostList& list, const Examination& examination) {
  const auto search = [&](Channel& channel) {
    while (search_for_own_name(channel, list)) std::this_thread::sleep_for(ask_again_after / 2);
  };
  return ask_worker(examination, {.body = search}).value_or("");
}

}  // namespace gdr::fabric
