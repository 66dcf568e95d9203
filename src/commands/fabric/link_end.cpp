#include "commands/fabric/link_end.hpp"

#include <deque>

#include "base/sizes.hpp"
#include "os/drivers/route_table.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr::fabric {
namespace {

constexpr std::size_t timed_size = 1 * MiB;
// One queue pair does not fill the fastest ports, and takes only one way through the switches.
constexpr std::size_t timed_queue_pairs = 4;

Opcode opcode_of(const Order& order) { return order.pull ? Opcode::read : Opcode::write; }

// Keeps all endpoints busy with that transfer for so long, and replies with the mean rate or the first failure.
// While one endpoint is awaited, the others have work. Batches double while they are short, so that a worker which
// shares its core still fills the port, and a slow link ends in time.
Reply drive(const Endpoints& endpoints, Transfer transfer, Seconds duration, Seconds patience) {
  const Seconds short_batch = std::min(duration / 4, Seconds(0.25));
  struct Batch {
    Endpoint* endpoint;
    unsigned repeats;
    Clock::time_point posted;
  };
  std::deque<Batch> under_way;
  const auto post = [&](Endpoint& endpoint, unsigned repeats) {
    under_way.push_back({&endpoint, repeats, Clock::now()});
    transfer.repeats = repeats;
    endpoint.post(transfer);
  };
  const auto start = Clock::now();
  for (const std::unique_ptr<Endpoint>& endpoint : endpoints) post(*endpoint, 1);
  double megabits = 0;
  for (; !under_way.empty(); under_way.pop_front()) {
    const Batch batch = under_way.front();
    const Attempt attempt = attempt_of(batch.endpoint->await(patience));
    if (attempt.failed()) return {.attempt = attempt};
    megabits += static_cast<double>(transfer.size) * batch.repeats * 8 / 1e6;
    if (Clock::now() - start >= duration) continue;
    const bool was_short = Clock::now() - batch.posted < short_batch;
    post(*batch.endpoint, was_short ? std::min(2 * batch.repeats, Endpoint::depth) : batch.repeats);
  }
  const Seconds taken = Clock::now() - start;
  return {.megabits = static_cast<std::int32_t>(std::clamp(megabits / taken.count(), 1.0, 2e9))};
}

}  // namespace

void refuse_order() {
  throw CallFailed{{.call = "the other host's order", .code = CallResult::missing, .name = "it is out of turn"}};
}

OpenEnd::OpenEnd(Adapter& adapter, const Nic& nic, const Path& path, bool timed, Seconds patience)
    : adapter_(adapter),
      nic_(nic),
      timed_(timed),
      patience_(patience),
      counters_before_(timed ? read_load_counters(nic) : CounterValues()),
      host_memory_(timed ? timed_size : TestMessage::large_size),
      host_(make_scratch(host_memory_, 0, std::bind_front(&Adapter::register_host, &adapter))) {
  while (endpoints_.size() < (timed ? timed_queue_pairs : 1)) endpoints_.push_back(adapter.open_endpoint(path));
}

// The timed part overlaps what other ends compare, which they have all done before any is timed.
OpenEnd::Scratch OpenEnd::make_scratch(Memory& memory, std::size_t offset, const Registration& registration) const {
  const Buffer buffer{.memory = memory, .offset = offset, .size = TestMessage::large_size};
  Scratch made{.buffer = buffer, .compared = registration(buffer, Ordering::strict)};
  if (timed_) made.timed = registration({.memory = memory, .size = timed_size}, Ordering::relaxed);
  return made;
}

void OpenEnd::add_gpu_memory(Route route, Memory& memory, std::size_t offset) {
  gpu_.emplace(make_scratch(memory, offset, std::bind_front(register_by, route, std::ref(adapter_))));
}

Offer OpenEnd::offer() const {
  const auto window_on = [](const Scratch& memory) { return Window{memory.compared.remote(), memory.timed.remote()}; };
  Offer offer{.endpoints = collect(endpoints_, [](const auto& endpoint) { return endpoint->describe(); }),
              .pulls = !endpoints_[0]->can(Opcode::write),
              .host = window_on(host_)};
  if (gpu_) offer.gpu = window_on(*gpu_);
  return offer;
}

Reply OpenEnd::carry_out(const Order& order) {
  const TestMessage& message = order.transfer;
  const auto pattern = [&] { return Pattern(order.seed, message.size()); };
  Reply reply;
  switch (order.step) {
    case LinkStep::connect: connect(order); break;
    case LinkStep::fill: pattern().write_to(scratch(message).buffer); break;
    case LinkStep::spoil: pattern().write_complement_to(scratch(message).buffer); break;
    case LinkStep::move: reply.attempt = move(order); break;
    case LinkStep::compare: reply.attempt = compare_with(pattern(), scratch(message).buffer); break;
    case LinkStep::time: reply = time(order); break;
    case LinkStep::count: reply.rises = rises_between(counters_before_, read_load_counters(nic_)); break;
    default: refuse_order();
  }
  return reply;
}

void OpenEnd::connect(const Order& order) {
  if (!order.offer || order.offer->endpoints.size() != endpoints_.size()) refuse_order();
  for (std::size_t index = 0; index < endpoints_.size(); ++index)
    endpoints_[index]->connect(order.offer->endpoints[index]);
  peer_ = order.offer;
}

const OpenEnd::Scratch& OpenEnd::scratch(const TestMessage& message) const {
  if (message.gpu_memory && !gpu_) refuse_order();
  return message.gpu_memory ? *gpu_ : host_;
}

const Window& OpenEnd::remote(const TestMessage& message) const {
  if (!peer_ || (message.gpu_memory && !peer_->gpu)) refuse_order();
  return message.gpu_memory ? *peer_->gpu : peer_->host;
}

Attempt OpenEnd::move(const Order& order) {
  const TestMessage& message = order.transfer;
  const Transfer transfer{opcode_of(order), scratch(message).compared, remote(message).compared, message.size()};
  return deliver(*endpoints_[0], transfer, patience_);
}

Reply OpenEnd::time(const Order& order) {
  if (!timed_) refuse_order();
  const Transfer transfer{opcode_of(order), scratch(order.transfer).timed, remote(order.transfer).timed, timed_size};
  return drive(endpoints_, transfer, std::chrono::milliseconds(order.milliseconds), patience_);
}

}  // namespace gdr::fabric
