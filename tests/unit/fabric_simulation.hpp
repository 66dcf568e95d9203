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

  struct Host final : Network, Workers, CredentialOpener {
    std::unique_ptr<Stream> dial(Rank rank) override {
      auto [ours, theirs] = PipeEnd::make();
      Host& other = *simulation->hosts[rank];
      ours->connected = other.member != nullptr && simulation->may_call(identity.rank, rank);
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

    void prepare(bool /*partner_on_same_machine*/) override {
      if (!ready_at) ready_at = simulation->now + simulation->cuda_start;
    }
    void give(const Orders& orders) override {
      if (replies) FAIL("the workers were given two things to do at once");
      replies = {collect(orders.items, [&](const Order& order) { return carry_out(order); })};
      const auto timed = std::ranges::count(orders.items, LinkStep::time, &Order::step);
      most_timed_together = std::max(most_timed_together, timed);
    }
    std::optional<Replies> take_replies() override {
      return simulation->now < ready_at ? std::nullopt : std::exchange(replies, std::nullopt);
    }
    Reply carry_out(const Order& order) {
      if (order.step == LinkStep::close) {
        connected_to.clear();
        return {};
      }
      if (order.step == LinkStep::open && connected_to.contains(order.link)) FAIL("an end was opened twice");
      if (order.step == LinkStep::move) ++transfers;
      End& other = connected_to[order.link];
      if (order.offer) other = {static_cast<Rank>(order.offer->endpoints[0].lid), order.offer->endpoints[0].queue_pair};
      Reply reply = simulation->wire({identity.rank, order.rail}, other, order);
      reply.link = order.link;
      if (order.step == LinkStep::open)
        reply.offer = {
            .endpoints = {{.lid = identity.rank, .queue_pair = order.rail}}, .pulls = pulls, .gpu = Window{}};
      if (order.step == LinkStep::time) reply.megabits = 390'000;
      return reply;
    }
    // A made-up credential is its maker's name, a colon and the key.
    std::optional<std::string> key_in(const std::string& credential) override {
      const auto [maker, key] = cut(credential, ':');
      return maker == cut(identity.membership.credential, ':').first ? std::string(key) : "";
    }

    Simulation* simulation = nullptr;
    Identity identity;
    HostRecord record;
    bool pulls = false;
    Seconds starts{0};
    Seconds dies = never;
    Seconds freezes = never;
    Seconds thaws = never;

    std::deque<std::unique_ptr<Stream>> calling;
    std::optional<Replies> replies;
    std::optional<Seconds> ready_at;
    std::map<std::uint16_t, End> connected_to;  // by link
    std::unique_ptr<Participant> member;

    std::optional<RunReport> report;
    Seconds answered{0};
    int connections = 0;
    int transfers = 0;
    std::ptrdiff_t most_timed_together = 0;
  };

  Simulation(std::size_t host_count, std::uint16_t rails) {
    for (std::size_t index = 0; index < host_count; ++index) {
      Host& host = *hosts.emplace_back(std::make_unique<Host>());
      host.simulation = this;
      host.identity = {.rank = static_cast<Rank>(index),
                       .names = host_names(host_count),
                       .membership = {.proof = "key file", .key = "the key"},
                       .terms = {.version = "1.0", .host_count = static_cast<std::uint32_t>(host_count)}};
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

  // The one report on the whole run.
  const RunReport& whole() const {
    const auto covers_run = [](const auto& host) { return host->report && host->report->facts.run.whole; };
    REQUIRE(std::ranges::count_if(hosts, covers_run) == 1);
    return *(*std::ranges::find_if(hosts, covers_run))->report;
  }

  // Returns the outline of the first host's report, if it made one.
  std::string run(const std::function<void()>& each_tick = nullptr) {
    const auto is_active = [&](const std::unique_ptr<Host>& host) {
      return !host->report && host->starts < never &&
             now < std::min(host->dies, host->thaws < never ? never : host->freezes) + tick;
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
  std::function<bool(Rank caller, Rank called)> may_call = [](Rank, Rank) { return true; };
  Seconds cuda_start{0};
  Seconds now{0};
  Seconds tick{0.01};

 private:
  void step(Host& host) {
    if (now >= host.dies) leave(host);
    if (host.report || now < host.starts || now >= host.dies || (now >= host.freezes && now < host.thaws)) return;
    if (!host.member)
      host.member = std::make_unique<Participant>(host.identity, host.record, wishes, Deadlines(timeout),
                                                  Surroundings{host, host, host});
    host.member->step(now - host.starts);
    if (!host.member->over()) return;
    host.report = report_on(host.member->result(), {});
    host.answered = now - host.starts;
    const bool whole = host.report->facts.run.whole;
    const std::optional<Goodbye>& goodbye = host.member->goodbye();
    if (goodbye || host.member->is_top())
      host.member->dismiss(goodbye.value_or(Goodbye{whole, "", whole && host.report->facts.missing.empty()}));
    leave(host);
  }

  static void leave(Host& host) {
    host.member.reset();
    host.calling.clear();
  }
};

}  // namespace gdr::fabric::made_up
