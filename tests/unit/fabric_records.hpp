#pragma once

#include <functional>

#include "commands/fabric/fabric.hpp"
#include "commands/fabric/protocol/schedule.hpp"

// The records of a made-up run, for the tests of judgement and for the benchmark.
namespace gdr::fabric::made_up {

inline Strings host_names(std::size_t count) {
  Strings names;
  for (std::size_t rank = 0; rank < count; ++rank) names.push_back(say("gpu{:04}", rank));
  return names;
}

inline HostRecord healthy_host(Rank rank, std::uint16_t rails) {
  HostRecord host{.rank = rank, .machine = say("machine {}", rank), .rails_on_host = rails, .finished = true};
  for (std::uint16_t position = 0; position < rails; ++position) {
    host.rails.push_back({.nic = say("mlx5_{}", position),
                          .pci = say("0000:{:02x}:00.0", 0x10 + position),
                          .position = position,
                          .usable = true,
                          .gpu = say("0000:{:02x}:00.0", 0x80 + position),
                          .medium = Medium::roce,
                          .family = Family::ipv4,
                          .has_routable_address = true,
                          .roce_version = 2});
  }
  return host;
}

inline Attempt failed_call(const char* call, int error) {
  return {.outcome = Outcome::fails, .result = {.call = call, .code = error, .domain = Domain::system}};
}

inline Failure connect_error(int error, LinkSide side = LinkSide::from) {
  return {.step = LinkStep::connect, .side = side, .attempt = failed_call("ibv_modify_qp", error)};
}

inline Failure bad_completion(int status, TestMessage transfer = {}) {
  return {LinkStep::move, transfer.sender, transfer, {.outcome = Outcome::fails, .wc_status = status}};
}

// A healthy cluster, of which a test changes one fact.
struct Cluster {
  Cluster(std::size_t host_count, std::uint16_t rails) {
    for (std::size_t rank = 0; rank < host_count; ++rank) hosts.push_back(healthy_host(static_cast<Rank>(rank), rails));
  }

  // The change is made to every link that has this end.
  void at_end(Rank rank, std::size_t rail, const std::function<void(LinkRecord&, LinkSide)>& change) {
    changes.emplace_back([=](LinkRecord& link) {
      for (const LinkSide side : {LinkSide::from, LinkSide::to}) {
        if (link.end(side).rank == rank && link.end(side).rail == rail) change(link, side);
      }
    });
  }
  void fail(Rank rank, std::size_t rail, const Failure& failure) {
    at_end(rank, rail, [=](LinkRecord& link, LinkSide /*side*/) { link.failure = failure; });
  }

  // These hosts reach only each other, on that rail or on all.
  void cut_off(const std::function<bool(Rank)>& is_cut, std::optional<std::size_t> rail = std::nullopt) {
    changes.emplace_back([=](LinkRecord& link) {
      const bool crosses = is_cut(link.from.rank) != is_cut(link.to.rank);
      if (crosses && rail.value_or(link.from.rail) == link.from.rail) link.failure = bad_completion(12);
    });
  }

  // The first round of every host.
  Run run() const {
    Run run{.names = host_names(hosts.size()), .whole = true, .wishes = wishes, .records = Records(hosts.size())};
    for (const HostRecord& host : hosts) {
      if (has(absent, host.rank)) continue;
      run.records.add(host);
      std::uint16_t serial = 0;
      for (const Rank partner : partners_called_by(host.rank, hosts.size())) {
        for (LinkRecord& link : links_between(host, hosts[partner])) {
          link.serial = serial++;
          for (const auto& change : changes) change(link);
          run.records.add(link);
        }
      }
    }
    return run;
  }

  std::vector<LinkRecord> links_between(const HostRecord& host, const HostRecord& partner) const {
    std::vector<LinkRecord> links;
    for (std::size_t rail = 0; rail < host.rails.size() && !has(absent, partner.rank); ++rail) {
      const std::optional<std::size_t> theirs = same_rail(host, host.rails[rail], partner);
      if (!theirs || !host.rails[rail].usable || !partner.rails[*theirs].usable) continue;
      const PortView port{.mtu = 4096, .subnet = say("10.{}.0.0/16", rail)};
      const std::int32_t megabits = wishes.bandwidth ? 390'000 : 0;
      links.push_back({.from = {host.rank, static_cast<std::uint8_t>(rail), port, megabits},
                       .to = {partner.rank, static_cast<std::uint8_t>(*theirs), port, megabits},
                       .gpu_memory = !host.rails[rail].gpu.empty() && !partner.rails[*theirs].gpu.empty()});
    }
    return links;
  }

  std::vector<HostRecord> hosts;
  Ranks absent;
  Wishes wishes;
  std::vector<std::function<void(LinkRecord&)>> changes;
};

// "not-ready roce-mtu-mismatch gpu0002/mlx5_3": the verdict, the root cause and its subjects, then "+code subjects"
// for each other finding.
inline std::string outline(const RunReport& report) {
  const auto words_for = [](const Finding& finding) {
    return say("{} {}", name_of(finding.code), join(finding.subjects.texts(), " "));
  };
  std::string text(name_of(report.verdict));
  if (report.root_cause()) text += " " + words_for(*report.root_cause());
  for (const Finding& finding : report.findings) {
    if (&finding != report.root_cause()) text += " +" + words_for(finding);
  }
  return text;
}

}  // namespace gdr::fabric::made_up
