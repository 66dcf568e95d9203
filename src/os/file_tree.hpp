#pragma once

#include <unordered_map>

#include "base/text.hpp"
#include "gdr/recording.hpp"
#include "os/handles.hpp"

namespace gdr {

// All of a machine's files are read here. Links are resolved as if the root were "/", so none leads out of a sysroot.
class FileTree {
 public:
  explicit FileTree(std::string root) : root_(std::move(root)) {}

  Answer resolve(const std::string& path);
  // The name by which a library can open a path that `resolve` gave.
  std::string outside(const std::string& resolved) const { return root_ + resolved; }

  // Regular files only: opening a FIFO or a device could block, or act.
  std::pair<Fd, Gap> open_file(const std::string& path);
  Answer read(const std::string& path);
  // Hands over whole lines, a block at a time. Returns why not, if it could not.
  std::optional<Gap> scan(const std::string& path, std::int64_t limit,
                          const std::function<void(std::string_view)>& take);
  Answer list(const std::string& path);
  Answer status(const std::string& path);

 private:
  Answer walk(std::string folder, std::string_view path, int& links_left);

  std::string root_;
  std::unordered_map<std::string, std::string> resolved_;
};

}  // namespace gdr
