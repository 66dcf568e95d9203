#include "sources/job/running_process.hpp"

#include <linux/capability.h>

#include <filesystem>

#include "base/algorithms.hpp"
#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "base/sizes.hpp"
#include "os/handles.hpp"
#include "sources/job/rdma_resources.hpp"
#include "sources/job/watcher/table.hpp"
#include "sources/job/watcher_file.hpp"

namespace gdr {
namespace {

std::string proc_path(int pid, std::string_view name) { return say("/proc/{}/{}", pid, name); }

// Empty where it cannot be read. A process may end at any time.
std::optional<std::string> read_proc_file(int pid, std::string_view name) {
  return read_up_to(proc_path(pid, name), SIZE_MAX);
}

std::vector<int> numbers_listed(const std::string& folder) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (const auto number = parse_integer(entry->path().filename().string()))
      numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

std::string target_of(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

// The first number after a label at the start of a line, as in the files status and limits.
std::optional<std::int64_t> number_after(const std::string& text, std::string_view label, int base = 10) {
  for (const std::string& line : split(text, "\n")) {
    const Strings values = line.starts_with(label) ? words(line.substr(label.size())) : Strings();
    if (!values.empty()) return parse_integer(values.front(), base);
  }
  return std::nullopt;
}

int parent_of(int pid) {
  return static_cast<int>(number_after(read_proc_file(pid, "status").value_or(""), "PPid:").value_or(0));
}

// Some kernels list no children. Then every process must be asked for its parent.
std::function<std::vector<int>(int)> finder_of_children() {
  if (access("/proc/thread-self/children", R_OK) == 0) {
    return [](int pid) {
      std::vector<int> children;
      for (const int thread : numbers_listed(proc_path(pid, "task"))) {
        const std::string listed = read_proc_file(pid, say("task/{}/children", thread)).value_or("");
        for (const std::int64_t child : numbers_in(listed)) children.push_back(static_cast<int>(child));
      }
      return children;
    };
  }
  std::map<int, std::vector<int>> children;
  for (const int pid : numbers_listed("/proc")) children[parent_of(pid)].push_back(pid);
  return [children](int pid) { return children.contains(pid) ? children.at(pid) : std::vector<int>(); };
}

bool is_numbered(std::string_view path, std::string_view stem) {
  return path.starts_with(stem) && parse_integer(path.substr(stem.size()));
}
bool is_gpu_node(const std::string& path) { return is_numbered(path, "/dev/nvidia") || path == "/dev/kfd"; }
bool is_nic_node(const std::string& path) { return is_numbered(path, "/dev/infiniband/uverbs"); }

Strings open_devices(int pid) {
  Strings devices;
  for (const int fd : numbers_listed(proc_path(pid, "fd"))) {
    const std::string path = target_of(proc_path(pid, say("fd/{}", fd)));
    if (is_gpu_node(path) || is_nic_node(path)) add_once(devices, path);
  }
  std::ranges::sort(devices, natural_less);
  return devices;
}

std::optional<Environment> environment_of(int pid) {
  const auto text = read_proc_file(pid, "environ");
  if (!text) return std::nullopt;
  return Environment{split(*text, {"\0", 1})};
}

// A capability counts for locked memory only there. No other namespace maps every id.
bool is_in_first_user_namespace(int pid) {
  return contains(read_proc_file(pid, "uid_map").value_or("4294967295"), "4294967295");
}

Process limits_of(int pid) {
  const std::string status = read_proc_file(pid, "status").value_or("");
  const bool has_capability = (number_after(status, "CapEff:", 16).value_or(0) >> CAP_IPC_LOCK & 1) != 0;
  return {.uid = number_after(status, "Uid:").value_or(0),
          .memlock = number_after(read_proc_file(pid, "limits").value_or(""), "Max locked memory"),
          .may_lock_any = has_capability && is_in_first_user_namespace(pid)};
}

void note_libraries(ObservedProcess& process, const std::string& maps) {
  std::string last;
  for (const std::string& line : split(maps, "\n")) {
    const std::string path = line.substr(std::min(line.find('/'), line.size()));
    if (std::exchange(last, path) == path) continue;
    const std::string_view name = base_name(path);
    if (contains(name, ".so")) process.library_files[std::string(cut(name, '.').first)] = path;
  }
  const auto& loaded = process.library_files;
  process.has_cuda = loaded.contains("libcuda");
  process.has_rocm = loaded.contains("libhsa-runtime64");
  if (loaded.contains("libnccl") || loaded.contains("librccl")) process.libraries.emplace_back("nccl");
  if (loaded.contains("libucp")) process.libraries.emplace_back("ucx");
}

// The kernel names the thread that made a resource.
void note_devices(ObservedProcess& process, RdmaResources& resources) {
  for (const std::string& device : open_devices(process.pid)) {
    if (is_gpu_node(device)) {
      process.gpu_nodes.push_back(device);
      continue;
    }
    const std::string name =
        read_up_to(say("/sys/class/infiniband_verbs/{}/ibdev", base_name(device)), KiB).value_or("");
    const std::string nic(name.empty() ? base_name(device) : trim(name));
    process.open_nics.push_back(resources.owned_by(numbers_listed(proc_path(process.pid, "task")), nic));
  }
}

ObservedProcess look_at(int pid, RdmaResources& resources) {
  const auto environment = environment_of(pid);
  const auto maps = read_proc_file(pid, "maps");
  if (!environment || !maps) {
    const bool is_denied = errno == EACCES || errno == EPERM;
    return {.pid = pid,
            .why_unwatched = is_denied ? "only its own user, or root with CAP_SYS_PTRACE, may look at it" : ""};
  }
  ObservedProcess process{.pid = pid, .environment = *environment, .limits = limits_of(pid)};
  note_libraries(process, *maps);
  note_devices(process, resources);
  return process;
}

}  // namespace

std::vector<int> process_tree(int pid) {
  const auto children_of = finder_of_children();
  std::vector<int> tree{pid};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    for (const int child : children_of(tree[next])) {
      if (child != getpid()) add_once(tree, child);
    }
  }
  return tree;
}

bool has_devices_open(int pid) { return !open_devices(pid).empty(); }

bool is_copy_of_parent(int pid) {
  const int parent = parent_of(pid);
  return target_of(proc_path(pid, "exe")) == target_of(proc_path(parent, "exe")) && has_devices_open(parent);
}

std::string why_process_is_unwatched(int pid) {
  if (std::string why = why_loader_is_bypassed(proc_path(pid, "exe")); !why.empty()) return why;
  const Environment environment = environment_of(pid).value_or(Environment());
  if (environment.value("LD_AUDIT").empty() || environment.value(watcher::channel_variable).empty())
    return "it was started with a cleared environment";
  return "it has a file system, a network or a C library of its own, as in a container";
}

ObservedJob look_from_outside(int pid) {
  if (access(proc_path(pid, "stat").c_str(), F_OK) != 0)
    throw Refusal(Exit::bad_input, say("there is no process {}", pid));
  ObservedJob seen{.vantage = ObservedJob::Vantage::from_outside};
  RdmaResources resources;
  for (const int member : process_tree(pid)) {
    ObservedProcess process = look_at(member, resources);
    const bool matters = process.has_gpu() || !process.open_nics.empty() || !process.why_unwatched.empty();
    if (matters) seen.processes.push_back(std::move(process));
  }
  return seen;
}

std::string root_folder_of(int pid) {
  const bool shares_mounts = target_of(proc_path(pid, "ns/mnt")) == target_of("/proc/self/ns/mnt");
  const bool shares_root = shares_mounts && target_of(proc_path(pid, "root")) == "/";
  return shares_root ? "" : proc_path(pid, "root");
}

}  // namespace gdr
