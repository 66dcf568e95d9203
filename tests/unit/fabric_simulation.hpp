#pragma once

#include <deque>

#include "catch.hpp"
#include "commands/fabric/protocol/participant.hpp"
#include "fabric_records.hpp"

// Hosts that run the real protocol in one process, on a made-up network and a made-up clock.
namespace gdr::fabric::made_up {

class PipeEnd final : public Stream {
 public:
  struct Direction {
    std::string bytes;
    bool closed = false;
  };

  // The two ends of a new connection.
  static std::pair<std::unique_ptr<PipeEnd>, std::unique_ptr<PipeEnd>> make() {
    const auto there = std::make_shared<Direction>();
    const auto back = std::make_shared<Direction>();
    return {std::make_unique<PipeEnd>(back, there), std::make_unique<PipeEnd>(there, back)};
  }

  PipeEnd(std::shared_ptr<Direction> in, std::shared_ptr<Direction> out) : in_(std::move(in)), out_(std::move(out)) {}
  ~PipeEnd() override { out_->closed = true; }

  std::string read() override { return std::exchange(in_->bytes, ""); }
  void write(std::string_view bytes) override { out_->bytes += bytes; }
  bool was_connected() const override { return connected; }
  std::optional<std::string> ending() const override {
    if (!in_->closed || !in_->bytes.empty()) return std::nullopt;
    return "closed";
  }

  bool connected = true;

 private:
  std::shared_ptr<Direction> in_;
  std::shared_ptr<Direction> out_;
};

class Simulation {
 public:
  static constexpr Seconds timeout{20};
  static constexpr Seconds never{1000};

  struct End {
    Rank rank = 0;
    std::size_t rail = 0;
    bool operator==(const End&) const = default;
  };
  // What goes wrong with an order, given the end that gets it and the end that it is connected to.
  using Wire = std::function<Reply(End own, End other, const Order& order)>;

  // It has one worker for every two rails.
  struct Host final : Network, Workers {
    std::unique_ptr<Stream> dial(Rank rank) override {
      auto [ours, theirs] = PipeEnd::make();
      Host& other = *simulation->hosts[rank];
      ours->connected = other.member != nullptr;
      if (ours->connected) {
        other.calling.push_back(std::move(theirs));
        ++connections;
        ++other.connections;
      }
      return std::move(ours);
    }
    std::unique_ptr<Stream> accept() override {
      if (calling.empty()) return nullptr;
      std::unique_ptr<Stream> stream = std::move(calling.front());
      calling.pop_front();
      return stream;
    }

    std::size_t worker_of(std::size_t rail) const override { return rail / 2; }
    void give(std::size_t worker, const Order& order) override {
      const bool opens_twice = order.step == LinkStep::open && !open_workers.insert(worker).second;
      if (opens_twice || replies.contains(worker)) FAIL("a worker was given two things to do at once");
      if (order.step == LinkStep::close) open_workers.erase(worker);
      if (order.step == LinkStep::move) ++transfers;
      if (order.offer)
        connected_to[worker] = {static_cast<Rank>(order.offer->endpoint.lid), order.offer->endpoint.queue_pair};
      Reply& reply = replies[worker];
      if (order.step != LinkStep::close)
        reply = simulation->wire({identity.rank, order.rail}, connected_to[worker], order);
      if (order.step == LinkStep::open)
        reply.offer = {.endpoint = {.lid = identity.rank, .queue_pair = order.rail}, .pulls = pulls, .gpu = Window{}};
      if (order.step == LinkStep::time) reply.megabits = 390'000;
    }
    std::optional<Reply> take_reply(std::size_t worker) override {
      auto entry = replies.extract(worker);
      return entry ? std::optional(entry.mapped()) : std::nullopt;
    }

    Simulation* simulation = nullptr;
    Identity identity;
    HostRecord record;
    bool pulls = false;
    Seconds starts{0};
    Seconds dies = never;
    Seconds freezes = never;

    std::deque<std::unique_ptr<Stream>> calling;
    std::map<std::size_t, Reply> replies;
    std::map<std::size_t, End> connected_to;
    std::set<std::size_t> open_workers;
    std::unique_ptr<Participant> member;

    std::optional<RunReport> report;
    Seconds answered{0};
    int connections = 0;
    int transfers = 0;
  };

  Simulation(std::size_t host_count, std::uint16_t rails) {
    for (std::size_t index = 0; index < host_count; ++index) {
      Host& host = *hosts.emplace_back(std::make_unique<Host>());
      host.simulation = this;
      host.identity = {static_cast<Rank>(index), host_names(host_count), "token", "1.0"};
      host.record = healthy_host(host.identity.rank, rails);
      host.record.finished = false;
    }
  }

  // Every transfer to or from this end fails.
  void cut_off(End bad) {
    wire = [=](End own, End other, const Order& order) {
      if (order.step != LinkStep::move || (own != bad && other != bad)) return Reply{};
      return Reply{.attempt = bad_completion(12).attempt};
    };
  }

  // Returns the outline of the first host's report, if it made one.
  std::string run(const std::function<void()>& each_tick = nullptr) {
    const auto is_active = [&](const std::unique_ptr<Host>& host) {
      return !host->report && host->starts < never && now < std::min(host->dies, host->freezes) + tick;
    };
    for (; std::ranges::any_of(hosts, is_active); now += tick) {
      if (each_tick) each_tick();
      for (const std::unique_ptr<Host>& host : hosts) step(*host);
    }
    return hosts[0]->report ? outline(*hosts[0]->report) : "";
  }

  std::vector<std::unique_ptr<Host>> hosts;
  Wishes wishes;
  Wire wire = [](End, End, const Order&) { return Reply{}; };
  Seconds now{0};
  Seconds tick{0.01};

 private:
  void step(Host& host) {
    if (now >= host.dies) leave(host);
    if (host.report || now < host.starts || now >= std::min(host.dies, host.freezes)) return;
    if (!host.member)
      host.member = std::make_unique<Participant>(host.identity, host.record, wishes, Deadlines(timeout), host, host);
    host.member->step(now - host.starts);
    if (!host.member->over()) return;
    host.report = report_on(host.member->result(), {});
    host.answered = now - host.starts;
    host.member->dismiss("");
    leave(host);
  }

  static void leave(Host& host) {
    host.member.reset();
    host.calling.clear();
  }
};

}  // namespace gdr::fabric::made_up
