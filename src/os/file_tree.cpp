#include "os/file_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <climits>
#include <memory>

#include "base/fields.hpp"
#include "base/limits.hpp"
#include "base/sizes.hpp"
#include "gdr/node.hpp"

namespace gdr {
namespace {

Gap gap_for(int error) {
  if (error == ENOENT || error == ENOTDIR) return Gap::absent;
  return error == EACCES || error == EPERM ? Gap::denied : Gap::malformed;
}

}  // namespace

// `folder` is already resolved; the root is the empty string.
Answer FileTree::walk(std::string folder, std::string_view path, int& links_left) {
  if (path.starts_with('/')) folder.clear();
  while (!path.empty()) {
    const auto [part, rest] = cut(path, '/');
    path = rest;
    if (part.empty() || part == ".") continue;
    if (part == "..") {
      folder.resize(folder.empty() ? 0 : folder.rfind('/'));
      continue;
    }
    std::string next = folder;
    next.append("/").append(part);
    if (const auto known = resolved_.find(next); known != resolved_.end()) {
      folder = known->second;
      continue;
    }
    std::array<char, PATH_MAX> target;  // NOLINT(*-member-init): readlink fills it
    const ssize_t length = readlink(outside(next).c_str(), target.data(), target.size());
    if (length < 0 && errno != EINVAL) return gap_for(errno);
    if (length >= 0 && --links_left < 0) return Gap::malformed;
    Answer reached =
        length < 0 ? Answer(next) : walk(folder, {target.data(), static_cast<std::size_t>(length)}, links_left);
    if (!reached.known()) return reached;
    folder = resolved_[next] = *reached;
  }
  return folder;
}

Answer FileTree::resolve(const std::string& path) {
  int links_left = limits::symbolic_links;
  const bool relative = !path.starts_with('/') && root_.empty();
  return walk("", relative ? "/proc/self/cwd/" + path : path, links_left);
}

std::pair<Fd, Gap> FileTree::open_file(const std::string& path) {
  // Few files are links, and lstat tells which, so at first only the folder is resolved.
  const std::size_t name = path.rfind('/') + 1;
  const Answer folder = resolve(path.substr(0, name));
  if (!folder.known()) return {Fd(), folder.gap()};
  std::string file = outside(*folder + "/" + path.substr(name));
  struct stat status{};
  if (lstat(file.c_str(), &status) != 0) return {Fd(), gap_for(errno)};
  if (S_ISLNK(status.st_mode)) {
    const Answer target = resolve(path);
    if (!target.known()) return {Fd(), target.gap()};
    file = outside(*target);
    if (lstat(file.c_str(), &status) != 0) return {Fd(), gap_for(errno)};
  }
  if (!S_ISREG(status.st_mode)) return {Fd(), Gap::malformed};
  Fd fd(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  const Gap gap = gap_for(errno);
  return {std::move(fd), gap};
}

Answer FileTree::read(const std::string& path) {
  const auto [fd, gap] = open_file(path);
  if (!fd) return gap;
  std::string text;
  const int error = read_all(
      fd.get(), 4 * KiB, [&](std::string_view piece) { return std::ssize(text.append(piece)) <= limits::tree_file; });
  if (error != 0) return gap_for(error) == Gap::denied ? Gap::denied : Gap::malformed;
  if (std::ssize(text) > limits::tree_file) return Gap::too_large;
  return text;
}

std::optional<Gap> FileTree::scan(const std::string& path, std::int64_t limit,
                                  const std::function<void(std::string_view)>& take) {
  const auto [fd, gap] = open_file(path);
  if (!fd) return gap;
  std::string block;
  std::int64_t size = 0;
  const int error = read_all(fd.get(), 64 * KiB, [&](std::string_view piece) {
    size += std::ssize(piece);
    const std::size_t whole = piece.rfind('\n') + 1;
    if (whole > 0) {
      take(block.append(piece.substr(0, whole)));
      block.clear();
    }
    block.append(piece.substr(whole));
    if (std::ssize(block) > limits::tree_file) size = limit + 1;
    return size <= limit;
  });
  if (error != 0 || size == 0) return Gap::malformed;
  if (size > limit) return Gap::too_large;
  take(block);
  return std::nullopt;
}

Answer FileTree::list(const std::string& path) {
  const Answer resolved = resolve(path);
  if (!resolved.known()) return resolved.gap();
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(outside(*resolved + "/").c_str()), closedir);
  if (!folder) return errno == ENOTDIR ? Gap::malformed : gap_for(errno);
  Strings names;
  while (const dirent* entry = readdir(folder.get())) {
    if (entry->d_name[0] != '.' && !contains(entry->d_name, "\n")) names.emplace_back(entry->d_name);
    if (names.size() > limits::directory_entries) return Gap::too_large;
  }
  std::ranges::sort(names);
  return join(names, "\n");
}

Answer FileTree::status(const std::string& path) {
  const Answer resolved = resolve(path);
  if (!resolved.known()) return resolved.gap();
  struct stat status{};
  if (lstat(outside(*resolved).c_str(), &status) != 0) return gap_for(errno);
  return encode(FileStatus{.is_device = S_ISCHR(status.st_mode),
                           .mode = static_cast<int>(status.st_mode & 0777),
                           .major = static_cast<int>(major(status.st_rdev)),
                           .owner = status.st_uid,
                           .group = status.st_gid});
}

}  // namespace gdr
