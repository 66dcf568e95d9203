#include "sources/live/files/counters.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include "os/file_tree.hpp"

namespace gdr {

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

}  // namespace gdr
