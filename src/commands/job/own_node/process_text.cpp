#include "commands/job/own_node/process_text.hpp"

#include "base/errno_names.hpp"
#include "base/phrases.hpp"
#include "checks/job/causes.hpp"

namespace gdr {
namespace {

// "ibv_reg_dmabuf_mr by libnccl.so.2 on mlx5_0, memory of GPU 0000:1b:00.0, 20 times"
std::string call_in_words(const JobCall& call) {
  std::string text = say("{} by {}", call.name, checks::caller_of(call));
  if (!call.nic.empty()) text += " on " + call.nic;
  if (call.registers_gpu_memory()) {
    text += ", memory of GPU " + call.gpu;
  } else if (call.purpose == JobCall::Purpose::register_memory) {
    text += say(", {} memory", name_of(call.memory));
  }
  if (call.gid_index) text += say(", GID index {}", *call.gid_index);
  if (call.count > 1) text += say(", {} times", call.count);
  return call.failed() ? say("{}: {}", text, errno_text(call.error)) : text;
}

// "mlx5_0 with 4 connections and 6 regions of 24 MiB; the NIC moves 310.2 Gb/s"
std::string open_nic_in_words(const OpenNic& nic) {
  if (!nic.connections || !nic.regions) return nic.name + " is open";
  std::string text = say("{} with {} and {} of {}", nic.name, counted(*nic.connections, "connection"),
                         counted(*nic.regions, "region"), size_text(nic.registered_bytes));
  return nic.gigabits ? say("{}; the NIC moves {:.1f} Gb/s", text, *nic.gigabits) : text;
}

}  // namespace

void print_processes(Page& page, const std::vector<JobProcess>& processes, const Style& style) {
  for (const JobProcess& process : processes) {
    const std::string label = say("pid {}: ", process.pid);
    for (const OpenNic& nic : process.open_nics) {
      const bool is_only_open = nic.connections == 0 && nic.regions == 0;
      if (style.verbose || !is_only_open) page.paragraph(label, open_nic_in_words(nic));
    }
    if (!style.verbose) continue;
    for (const JobCall& call : process.calls) page.paragraph(label, call_in_words(call));
  }
}

}  // namespace gdr
