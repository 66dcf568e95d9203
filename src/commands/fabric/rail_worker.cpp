#include "commands/fabric/rail_worker.hpp"

#include "commands/fabric/network/addresses.hpp"
#include "commands/fabric/protocol/messages.hpp"
#include "os/drivers/cuda.hpp"
#include "os/drivers/route_table.hpp"
#include "os/drivers/verbs.hpp"
#include "sources/live/proof/rate.hpp"
#include "sources/live/proof/transfer.hpp"

namespace gdr::fabric {
namespace {

constexpr std::size_t timed_size = 512 * KiB;

[[noreturn]] void refuse_order() {
  throw CallFailed{{.call = "the other host's order", .code = CallResult::missing, .name = "it is out of turn"}};
}

Path path_of(Adapter& adapter, const RailSetup& rail, Seconds patience) {
  const PortState state = adapter.port();
  Path path{.lid = state.lid,
            .partition_index = rail.partition_index,
            .mtu = state.mtu,
            .service_level = rail.service_level,
            .traffic_class = rail.traffic_class,
            .retries = retries_within(patience)};
  if (!state.needs_gid) return path;
  path.gid_index = rail.gid_index;
  if (rail.gid_index < state.gid_count) path.gid = adapter.gid(rail.gid_index);
  if (path.gid.empty())
    throw CallFailed{{.call = say("GID index {}", rail.gid_index), .code = ENODATA, .domain = Domain::system}};
  return path;
}

// Memory that holds nothing but test patterns. No other is ever registered.
struct Scratch {
  Buffer buffer;
  Region compared;
  Region timed;  // the same memory with relaxed ordering; only in a timed test

  Window window() const { return {compared.remote(), timed.remote()}; }
};

using Registration = std::function<Region(const Buffer&, Ordering)>;

Scratch make_scratch(const Buffer& buffer, bool timed, const Registration& registration) {
  Scratch scratch{.buffer = buffer, .compared = registration(buffer, Ordering::strict)};
  if (timed) scratch.timed = registration(buffer, Ordering::relaxed);
  return scratch;
}

// This host's end of one link. Its keys and its queue pair last only as long as the test.
class OpenEnd {
 public:
  OpenEnd(Adapter& adapter, const Path& path, bool timed, Seconds patience)
      : timed_(timed),
        host_memory_(timed ? timed_size : TestMessage::large_size),
        host_(make_scratch(host_memory_.whole(), timed, std::bind_front(&Adapter::register_host, &adapter))),
        endpoint_(adapter.open_endpoint(path)),
        patience_(patience) {}

  void add_gpu_memory(Adapter& adapter, Route route, Memory& memory) {
    const Buffer buffer{.memory = memory, .size = host_.buffer.size};
    gpu_.emplace(make_scratch(buffer, timed_, std::bind_front(register_by, route, std::ref(adapter))));
  }

  Offer offer() const {
    Offer offer{.endpoint = endpoint_->describe(), .pulls = !endpoint_->can(Opcode::write), .host = host_.window()};
    if (gpu_) offer.gpu = gpu_->window();
    return offer;
  }

  Reply carry_out(const Order& order) {
    const TestMessage& transfer = order.transfer;
    const auto pattern = [&] { return Pattern(order.seed, transfer.size()); };
    Reply reply;
    switch (order.step) {
      case LinkStep::connect: connect(order); break;
      case LinkStep::fill: pattern().write_to(scratch(transfer).buffer); break;
      case LinkStep::spoil: pattern().write_complement_to(scratch(transfer).buffer); break;
      case LinkStep::move: reply.attempt = move(order); break;
      case LinkStep::compare: reply.attempt = compare_with(pattern(), scratch(transfer).buffer); break;
      case LinkStep::time: reply = time(order); break;
      default: refuse_order();
    }
    return reply;
  }

 private:
  void connect(const Order& order) {
    if (!order.offer) refuse_order();
    endpoint_->connect(order.offer->endpoint);
    peer_ = order.offer;
  }

  const Scratch& scratch(const TestMessage& transfer) const {
    if (transfer.gpu_memory && !gpu_) refuse_order();
    return transfer.gpu_memory ? *gpu_ : host_;
  }

  const Window& remote(const TestMessage& transfer) const {
    if (!peer_ || (transfer.gpu_memory && !peer_->gpu)) refuse_order();
    return transfer.gpu_memory ? *peer_->gpu : peer_->host;
  }

  static Opcode opcode_of(const Order& order) { return order.pull ? Opcode::read : Opcode::write; }

  Attempt move(const Order& order) {
    const TestMessage& message = order.transfer;
    return deliver(*endpoint_, {opcode_of(order), scratch(message).compared, remote(message).compared, message.size()},
                   patience_);
  }

  Reply time(const Order& order) {
    if (!timed_) refuse_order();
    Reply reply;
    const std::size_t size = host_.buffer.size;
    const std::optional<std::int64_t> megabits = best_rate(size, [&](unsigned repeats) {
      const Transfer batch{opcode_of(order), scratch(order.transfer).timed, remote(order.transfer).timed, size,
                           repeats};
      reply.attempt = attempt_of(endpoint_->transfer(batch, patience_));
      return !reply.attempt.failed();
    });
    reply.megabits = static_cast<std::int32_t>(std::clamp<std::int64_t>(megabits.value_or(0), 1, INT32_MAX));
    return reply;
  }

  bool timed_;
  // The endpoint goes first, so that nothing can arrive in memory that is being given up.
  HostMemory host_memory_;
  Scratch host_;
  std::optional<Scratch> gpu_;
  std::unique_ptr<Endpoint> endpoint_;
  Seconds patience_;
  std::optional<Offer> peer_;
};

class RailWorker {
 public:
  RailWorker(Channel& channel, const std::vector<RailSetup>& rails, std::string why_no_gpu, Seconds patience)
      : channel_(channel), rails_(rails), why_no_gpu_(std::move(why_no_gpu)), patience_(patience) {}

  Reply answer(const Order& order) {
    try {
      return carry_out(order);
    } catch (const CallFailed& failure) {
      return {.attempt = {.outcome = Outcome::fails, .result = failure.result}};
    }
  }

 private:
  Reply carry_out(const Order& order) {
    if (order.step == LinkStep::open) return open(order);
    if (order.step == LinkStep::close) {
      end_.reset();
      return {};
    }
    if (!end_) refuse_order();
    return end_->carry_out(order);
  }

  Reply open(const Order& order) {
    const RailSetup& rail = rails_.at(order.rail);
    if (!verbs_) verbs_.emplace(channel_);
    std::unique_ptr<Adapter>& adapter = adapters_[order.rail];
    if (!adapter) adapter = verbs_->open(rail.nic);
    const Path path = path_of(*adapter, rail, patience_);
    end_.emplace(*adapter, path, order.timed, patience_);

    channel_.announce("getifaddrs", rail.nic.name);
    PortView port = view_interface(path.gid);
    port.mtu = static_cast<std::uint16_t>(path.mtu);
    if (rail.gpu) port.why_no_gpu = add_gpu_memory(*adapter, rail);
    return {.offer = end_->offer(), .port = port};
  }

  // The link is still tested on host memory where this fails. Returns why it did.
  std::string add_gpu_memory(Adapter& adapter, const RailSetup& rail) {
    if (!why_no_gpu_.empty()) return why_no_gpu_;
    try {
      if (!gpu_memory_) start_gpu(rail);
      end_->add_gpu_memory(adapter, rail.route, *gpu_memory_);
      return "";
    } catch (const CallFailed& failure) {
      std::string why = say("{} gave {}", failure.result.call, failure.result.text());
      if (!gpu_memory_) why_no_gpu_ = why;
      return why;
    }
  }

  void start_gpu(const RailSetup& rail) {
    device_.emplace(channel_, *rail.gpu, rail.mig_instance);
    context_ = device_->make_context();
    gpu_memory_.emplace(*device_, GpuMemory::Allocator::plain);
  }

  Channel& channel_;
  const std::vector<RailSetup>& rails_;
  std::string why_no_gpu_;
  Seconds patience_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> gpu_memory_;
  std::optional<Verbs> verbs_;
  std::map<std::size_t, std::unique_ptr<Adapter>> adapters_;  // by rail
  std::optional<OpenEnd> end_;
};

}  // namespace

void serve_orders(Channel& channel, const std::vector<RailSetup>& rails, const std::string& why_no_gpu,
                  Seconds patience) {
  RailWorker worker(channel, rails, why_no_gpu, patience);
  while (const std::optional<Note> note = read_note(channel.await()))
    channel.tell(write_note(worker.answer(std::get<Order>(*note))));
}

}  // namespace gdr::fabric
