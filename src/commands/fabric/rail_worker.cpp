#include "commands/fabric/rail_worker.hpp"

#include "commands/fabric/link_end.hpp"
#include "commands/fabric/network/addresses.hpp"
#include "os/drivers/cuda.hpp"
#include "os/drivers/verbs.hpp"

namespace gdr::fabric {
namespace {

// A launcher may give all workers one core, so none of them polls without sleeping.
Path path_of(Adapter& adapter, const RailSetup& rail, Seconds patience) {
  const PortState state = adapter.port();
  Path path{.lid = state.lid,
            .partition_index = rail.choice.partition_index,
            .mtu = state.mtu,
            .service_level = rail.choice.service_level,
            .traffic_class = rail.choice.traffic_class,
            .retries = retries_within(patience),
            .busy_wait = Seconds(0)};
  if (!state.needs_gid) return path;
  path.gid_index = rail.choice.gid_index;
  if (rail.choice.gid_index < state.gid_count) path.gid = adapter.gid(rail.choice.gid_index);
  if (path.gid.empty())
    throw CallFailed{{.call = say("GID index {}", rail.choice.gid_index), .code = ENODATA, .domain = Domain::system}};
  return path;
}

std::string failure_text(const CallFailed& failure) {
  return say("{} gave {}", failure.result.call, failure.result.text());
}

class RailWorker {
 public:
  RailWorker(Channel& channel, const RailWork& work) : channel_(channel), work_(work), why_no_gpu_(work.why_no_gpu) {
    const RailSetup& rail = work.rails.at(work.first_rail);
    if (rail.gpu && why_no_gpu_.empty()) start_gpu(rail);
  }

  // Ends that are open already work side by side, so that rails which share a GPU are loaded together.
  Replies answer(const Orders& orders) {
    Replies replies{std::vector<Reply>(orders.items.size())};
    std::vector<Task> tasks;
    std::set<std::uint16_t> links;
    for (std::size_t index = 0; index < orders.items.size(); ++index) {
      const Order& order = orders.items[index];
      if (!links.insert(order.link).second) continue;
      const Task task = [this, &order, &reply = replies.items[index]] { reply = answer(order); };
      if (order.step == LinkStep::open || order.step == LinkStep::close) {
        task();
      } else {
        tasks.push_back(task);
      }
    }
    channel_.side_by_side(tasks);
    return replies;
  }

 private:
  Reply answer(const Order& order) {
    Reply reply;
    try {
      reply = carry_out(order);
    } catch (const CallFailed& failure) {
      reply.attempt = {.outcome = Outcome::fails, .result = failure.result};
    }
    reply.link = order.link;
    return reply;
  }

  Reply carry_out(const Order& order) {
    if (order.step == LinkStep::open) return open(order);
    if (order.step == LinkStep::close) {
      ends_.clear();
      return {};
    }
    if (!ends_.contains(order.link)) refuse_order();
    if (order.step == LinkStep::count) announce_reading(work_.rails.at(order.rail));
    return ends_.at(order.link).carry_out(order);
  }

  void announce_reading(const RailSetup& rail) { channel_.announce("reading the port's state", rail.nic.name); }

  Reply open(const Order& order) {
    const RailSetup& rail = work_.rails.at(order.rail);
    if (ends_.contains(order.link) || ends_.size() == most::list_items) refuse_order();
    if (!verbs_) verbs_.emplace(channel_);
    std::unique_ptr<Adapter>& adapter = adapters_[order.rail];
    if (!adapter) adapter = verbs_->open(rail.nic);
    const Path path = path_of(*adapter, rail, work_.patience);

    announce_reading(rail);
    PortView port = view_interface(path.gid);
    view_lossless_settings(rail.nic, port);
    port.mtu = static_cast<std::uint16_t>(path.mtu);
    OpenEnd& end = ends_.try_emplace(order.link, *adapter, rail.nic, path, order.timed, work_.patience).first->second;
    if (rail.gpu) port.why_no_gpu = add_gpu_memory(end, rail);
    return {.offer = end.offer(), .port = port};
  }

  // The link is still tested on host memory where this fails. Returns why it did.
  std::string add_gpu_memory(OpenEnd& end, const RailSetup& rail) {
    const std::size_t offset = (ends_.size() - 1) * TestMessage::large_size;
    if (!why_no_gpu_.empty()) return why_no_gpu_;
    if (offset >= GpuMemory::size) return "too many rails share the GPU";
    try {
      end.add_gpu_memory(rail.route, *gpu_memory_, offset);
      return "";
    } catch (const CallFailed& failure) {
      return failure_text(failure);
    }
  }

  void start_gpu(const RailSetup& rail) {
    try {
      device_.emplace(channel_, *rail.gpu, rail.mig_instance);
      context_ = device_->make_context();
      gpu_memory_.emplace(*device_, GpuMemory::Allocator::plain);
    } catch (const CallFailed& failure) {
      why_no_gpu_ = failure_text(failure);
    }
  }

  Channel& channel_;
  const RailWork& work_;
  std::string why_no_gpu_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> gpu_memory_;
  std::optional<Verbs> verbs_;
  std::map<std::size_t, std::unique_ptr<Adapter>> adapters_;  // by rail
  std::map<std::uint16_t, OpenEnd> ends_;                     // by the serial of their link
};

}  // namespace

void serve_orders(Channel& channel, const RailWork& work) {
  RailWorker worker(channel, work);
  while (const std::optional<Note> note = read_note(channel.await()))
    channel.tell(write_note(worker.answer(std::get<Orders>(*note))));
}

}  // namespace gdr::fabric
