#include "sources/live/files/observer.hpp"

#include <endian.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/fields.hpp"
#include "base/limits.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "checks/host/excerpts.hpp"
#include "checks/kernel_log/read.hpp"
#include "checks/libraries/library_names.hpp"
#include "checks/libraries/setting_excerpts.hpp"
#include "checks/path/pci_config.hpp"
#include "gdr/reader.hpp"
#include "os/file_tree.hpp"
#include "os/workers/worker.hpp"
#include "sources/files/pci_library.hpp"
#include "sources/live/files/lookups.hpp"

namespace gdr {
namespace {

class Machine {
 public:
  explicit Machine(const Examination& examination) : examination_(examination), tree_(examination.root) {}

  Answer answer(Kind kind, const std::string& key) {
    switch (kind) {
      case Kind::file: return file(key);
      case Kind::list: return key.ends_with("/gids") ? gids_in_use(key) : tree_.list(key);
      case Kind::path: return tree_.resolve(key);
      case Kind::status: return tree_.status(key);
      case Kind::access: return std::to_string(refusal(tree_.outside(key)));
      case Kind::process:
        return key == "limits" ? look_up_limits(examination_.process.pid)
                               : Answer(excerpt_environment(environment().entries));
      case Kind::account: return account();
      case Kind::pci_config: return pci_config(key);
      case Kind::symbols: return symbols(key);
      case Kind::pci_name: return pci_name(key);
      case Kind::module: return look_up_module(tree_, key);
      case Kind::library: return library(key);
      case Kind::settings:
        return users_file(key).then([](const std::string& text) { return std::optional(excerpt_settings(text)); });
      case Kind::topology_file: return users_file(key).then(excerpt_topology);
      case Kind::kernel_log:
      case Kind::kernel_log_after: return look_up_kernel_log(tree_, key);
      case Kind::counter:
      case Kind::counter_after:
      case Kind::trial: break;
    }
    return Gap::not_captured;
  }

  // access() goes by the real ids, so every other read is still made as root.
  void ask_access_as(const Account& account) {
    if (geteuid() == 0 && shows_a_process()) assume_real_ids(account);
  }

 private:
  bool shows_a_process() const { return examination_.source->shows_a_process; }
  const Environment& environment() const { return examination_.process.environment; }

  Answer file(const std::string& path) {
    if (path == "/proc/cpuinfo") return first_processor(path);
    const Answer text = tree_.read(path);
    return text.known() ? Answer(excerpt_file(path, *text)) : text;
  }

  // A GID table has hundreds of entries, with gaps, and few are in use. The first is always listed, so that only a port
  // without a table gives an empty list.
  Answer gids_in_use(const std::string& folder) {
    const auto is_worth_listing = [&](const std::string& index) {
      const Answer entry = tree_.read(say("{}/{}", folder, index));
      return index == "0" || !is_unused_gid(entry.value_or(""));
    };
    return tree_.list(folder).then([&](const std::string& indices) {
      return std::optional(join(filter(split(indices, "\n"), is_worth_listing), "\n"));
    });
  }

  // The kernel asks each CPU for its clock, so reading all of a large machine's is slow.
  Answer first_processor(const std::string& path) {
    const auto [fd, gap] = tree_.open_file(path);
    if (!fd) return gap;
    std::string text;
    read_all(fd.get(), 4 * KiB,
             [&](std::string_view piece) { return !contains(text.append(piece), "\n\n") && text.size() < 64 * KiB; });
    return excerpt_file(path, text);
  }

  // It also consults the device cgroup, without the side effects of opening a device.
  static int refusal(const std::string& path) {
    return access(path.c_str(), R_OK | W_OK) != 0 && (errno == EACCES || errno == EPERM) ? errno : 0;
  }

  Answer library(const std::string& name) {
    for (const auto& [library, file] : examination_.policy.library_files) {
      if (name == find_library(library)->soname) return tree_.resolve(file);
    }
    return look_up_library(tree_, environment(), name);
  }

  Answer account() {
    if (examination_.policy.user.empty()) return Gap::absent;
    return look_up_account(shows_a_process() ? nullptr : &tree_, examination_.policy.user);
  }

  // The id is "vvvv:dddd".
  static Answer pci_name(std::string_view id) {
    const auto half = [](std::string_view digits) { return static_cast<int>(parse_integer(digits, 16).value_or(0)); };
    const auto [vendor, device] = cut(id, ':');
    const std::string name = files::pci_device_name(half(vendor), half(device), /*asks_udev=*/true);
    return name.empty() ? Answer(Gap::absent) : Answer(name);
  }

  Answer pci_config(const std::string& path) {
    const auto opened = tree_.open_file(path);
    if (!opened.first) return opened.second;
    return excerpt_config([&](int offset) -> std::optional<std::uint32_t> {
      std::uint32_t dword = 0;
      if (pread(opened.first.get(), &dword, sizeof dword, offset) != sizeof dword) return std::nullopt;
      return le32toh(dword);
    });
  }

  // Only whether they are there: the addresses stay out of the recording.
  Answer symbols(const std::string& path) {
    Fields found;
    bool any_symbol = false;
    const auto gap = tree_.scan(path, limits::kallsyms, [&](std::string_view block) {
      any_symbol = any_symbol || contains(block, " T ") || contains(block, " t ");
      for (const char* name : {peer_api_symbol, dmabuf_symbol}) {
        if (memmem(block.data(), block.size(), name, std::strlen(name))) found.set(name, "present");
      }
    });
    return gap || !any_symbol ? Answer(gap.value_or(Gap::malformed)) : Answer(found.encode());
  }

  // What the job's user may not read does not exist for the job's libraries either.
  Answer users_file(const std::string& path) {
    const std::string home = environment().value("HOME");
    if (path.starts_with("~/") && home.empty()) return Gap::absent;
    const Answer text = tree_.read(path.starts_with("~/") ? home + path.substr(1) : path);
    return !text.known() && text.gap() == Gap::denied && shows_a_process() ? Answer(Gap::absent) : text;
  }

  const Examination& examination_;
  FileTree tree_;
};

// Reads the files side by side, and records each as soon as it is read. On mlx5 every read of a counter is a firmware
// command, so one after another they would take longer than the proof, and one that hangs would lose the rest.
void record_counters(Channel& channel, const std::string& sysroot, const std::vector<Recording::Question>& questions) {
  constexpr std::size_t most_readers = 32;
  const std::string activity = "reading the error counters";
  std::atomic<std::size_t> next = 0;
  std::mutex channel_in_use;
  const auto read_until_done = [&] {
    FileTree tree(sysroot);
    for (std::size_t index = next++; index < questions.size(); index = next++) {
      const auto& [kind, path] = questions[index];
      const Answer text = tree.read(path);
      const std::lock_guard guard(channel_in_use);
      channel.record_later(kind, path, text);
      channel.announce(activity);
    }
  };
  channel.announce(activity);
  // Where reads are quick, as in a copied tree, the first readers finish before many are started.
  std::vector<std::jthread> readers;
  while (readers.size() < most_readers && next < questions.size()) readers.emplace_back(read_until_done);
}

// No question depends on a counter's value, so they can all be gathered first and read together.
void observe_counters(Channel& channel, const Examination& examination, Recording& known, Pass pass) {
  std::vector<Recording::Question> questions;
  read_node(*examination.source, [&](Kind kind, const std::string& key) {
    const bool is_due = is_answered_in(pass, kind) && known.answers.try_emplace({kind, key}).second;
    if (is_due) questions.emplace_back(kind, key);
    return known.ask(kind, key);
  });
  record_counters(channel, examination.root, questions);
}

void observe_in_turn(Channel& channel, const Examination& examination, Recording& known, Pass pass) {
  Machine machine(examination);
  const Ask raw = [&](Kind kind, const std::string& key) {
    if (!is_answered_in(pass, kind)) return known.ask(kind, key);
    const auto [entry, is_new] = known.answers.try_emplace({kind, key});
    Answer& answer = entry->second;
    if (is_new) {
      channel.announce_question(kind, key);
      answer = machine.answer(kind, key);
      channel.record_later(kind, key, answer);
    }
    if (kind == Kind::account && answer.known()) machine.ask_access_as(decode<Account>(*answer));
    return answer;
  };
  // The questions about the kernel's log depend on nothing else in the node.
  if (pass == Pass::kernel_log || pass == Pass::kernel_log_after) {
    const Ask ask = [&](Kind kind, const std::string& key) { return examination.source->answer(raw, kind, key); };
    read_kernel_log(Reader(ask));
  } else {
    read_node(*examination.source, raw);
  }
}

}  // namespace

void observe(Channel& channel, const Examination& examination, Recording known, Pass pass) {
  if (pass == Pass::counters || pass == Pass::counters_after) {
    observe_counters(channel, examination, known, pass);
  } else {
    observe_in_turn(channel, examination, known, pass);
  }
}

}  // namespace gdr
