#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "gdr/base/errors.hpp"
#include "gdr/system/system.hpp"
#include "system/handles.hpp"

namespace gdr {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& path, const std::string& why) {
  throw Refusal(Exit::cannot_write, say("cannot write {}: {}", path, why));
}

void require(bool done, const std::string& path) {
  if (!done) refuse(path, std::strerror(errno));
}

// Root may be told to write where a user has planted a link. Its own links among the folders, such as /var/run, do.
void refuse_links(const fs::path& path) {
  fs::path part;
  for (const fs::path& name : path) {
    part /= name;
    struct stat status{};
    if (lstat(part.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && (part == path || status.st_uid != 0)) {
      refuse(path, say("{} is a symbolic link, which root does not follow", part.string()));
    }
  }
}

void write_in_place(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC | (geteuid() == 0 ? O_NOFOLLOW : 0)));
  require(file && write_all(file.get(), text), path);
}

// The file gets a name only when it is whole, so not even SIGKILL leaves half of one. Returns 0 or an errno.
int replace(const fs::path& path, std::string_view text, const struct stat* old) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string draft = folder / say(".gdr-doctor.{}.{}", getpid(), Clock::now().time_since_epoch().count());
  const auto fill = [&](const Fd& file) {
    if (old && geteuid() == 0 && fchown(file.get(), old->st_uid, old->st_gid) != 0 && errno != EPERM) return false;
    return (!old || fchmod(file.get(), old->st_mode & 0777) == 0) && write_all(file.get(), text) &&
           fsync(file.get()) == 0;
  };
  const Fd nameless(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (nameless && !fill(nameless)) return errno;

  sigset_t ending, before;
  sigemptyset(&ending);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&ending, signal);
  sigprocmask(SIG_BLOCK, &ending, &before);
  const Release tidy([&] { unlink(draft.c_str()), sigprocmask(SIG_SETMASK, &before, nullptr); });
  if (!nameless || linkat(AT_FDCWD, say("/proc/self/fd/{}", nameless.get()).c_str(), AT_FDCWD, draft.c_str(),
                          AT_SYMLINK_FOLLOW) != 0) {
    const Fd named(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));  // NFS has no nameless files
    if (!named || !fill(named)) return errno;
  }
  return std::rename(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
}

}  // namespace

void write_output(const std::string& path, std::string_view text) {
  if (path.empty() || path == "-" || path == "/dev/stdout")
    return require(write_all(STDOUT_FILENO, text), "standard output");
  if (geteuid() == 0) refuse_links(path);
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) return write_in_place(path, text);
  std::error_code ignored;
  const fs::path target = exists && geteuid() != 0 ? fs::canonical(path, ignored) : fs::path(path);
  const int error = replace(target, text, exists ? &status : nullptr);
  // A mount point cannot be renamed over, and often lies in a folder that cannot be written.
  if (exists && (error == EBUSY || error == EROFS || error == EACCES)) return write_in_place(path, text);
  if (error != 0) refuse(path, std::strerror(error));
}

}  // namespace gdr
