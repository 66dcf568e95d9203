// Every step works on the descriptor of the file's folder, so a link that is made meanwhile is not followed.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "base/quoting.hpp"
#include "os/handles.hpp"
#include "os/input_texts.hpp"
#include "os/system.hpp"

namespace gdr {
namespace {

// Why a file cannot be written.
struct WriteFailed {
  int error = 0;
  std::string reason;  // in place of an error number
};

WriteFailed link_not_followed(const std::string& name) {
  return {.reason = name + " is a symbolic link, which root does not follow"};
}

void require_done(bool done) {
  if (!done) throw WriteFailed{.error = errno};
}

Fd open_at(int folder, const std::string& name, int flags) {
  Fd opened(openat(folder, name.c_str(), flags | O_CLOEXEC, 0666));
  require_done(static_cast<bool>(opened));
  return opened;
}

// Only the kernel knows where a link such as /proc/PID/root leads, and no user can replace one.
bool is_in_proc(const Fd& folder) {
  struct statfs filesystem{};
  return fstatfs(folder.get(), &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

// Root may be told to write where a user has planted a link. It follows only its own, such as /var/run.
Fd open_folder_as_root(int start, std::string_view path, int links_left) {
  Fd folder = open_at(start, path.starts_with('/') ? "/" : ".", O_PATH);
  for (const std::string& name : split(path, "/")) {
    Fd entry = open_at(folder.get(), name, O_PATH | O_NOFOLLOW);
    struct stat status{};
    require_done(fstat(entry.get(), &status) == 0);
    if (!S_ISLNK(status.st_mode)) {
      folder = std::move(entry);
    } else if (status.st_uid != 0 || links_left == 0) {
      throw link_not_followed(name);
    } else if (is_in_proc(folder)) {
      folder = open_at(folder.get(), name, O_PATH);
    } else {
      std::array<char, PATH_MAX + 1> target{};
      require_done(readlinkat(entry.get(), "", target.data(), PATH_MAX) > 0);
      folder = open_folder_as_root(folder.get(), target.data(), links_left - 1);
    }
  }
  return folder;
}

class OutputFile {
 public:
  explicit OutputFile(const std::string& path) : name_(base_name(path)), as_root_(geteuid() == 0) {
    if (name_.empty()) throw WriteFailed{.error = EISDIR};
    const std::string folder = path.substr(0, path.size() - name_.size());
    folder_ = as_root_ ? open_folder_as_root(AT_FDCWD, folder, limits::symbolic_links)
                       : open_at(AT_FDCWD, folder + ".", O_PATH);
    exists_ = fstatat(folder_.get(), name_.c_str(), &old_, as_root_ ? AT_SYMLINK_NOFOLLOW : 0) == 0;
    if (exists_ && S_ISLNK(old_.st_mode)) throw link_not_followed(name_);
    if (exists_ && is_input_file(old_)) throw WriteFailed{.reason = "it is an input of this run; give -o another file"};
  }

  void write(std::string_view text) const {
    if (exists_ && !S_ISREG(old_.st_mode)) return write_in_place(text);
    try {
      replace(text);
    } catch (const WriteFailed& failure) {
      // A mount point cannot be renamed over, and often lies in a folder that cannot be written.
      const bool may_be_mount_point = failure.error == EBUSY || failure.error == EROFS || failure.error == EACCES;
      if (!exists_ || !may_be_mount_point) throw;
      write_in_place(text);
    }
  }

 private:
  void write_in_place(std::string_view text) const {
    const Fd file = open_at(folder_.get(), name_, O_WRONLY | O_TRUNC | O_NOCTTY | (as_root_ ? O_NOFOLLOW : 0));
    require_done(write_all(file.get(), text));
  }

  void fill(const Fd& draft, std::string_view text) const {
    if (exists_ && as_root_) require_done(fchown(draft.get(), old_.st_uid, old_.st_gid) == 0 || errno == EPERM);
    if (exists_) require_done(fchmod(draft.get(), old_.st_mode & 0777) == 0);
    require_done(write_all(draft.get(), text));
    require_done(fsync(draft.get()) == 0);
  }

  // The file gets a name only when it is whole, so not even SIGKILL leaves half of one.
  void replace(std::string_view text) const {
    const int folder = folder_.get();
    const Fd nameless(openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
    if (nameless) fill(nameless, text);

    const Release unblock = block_ending_signals();
    const std::string draft = say(".gdr-doctor.{}.{}", getpid(), Clock::now().time_since_epoch().count());
    const Release remove_draft([&] { unlinkat(folder, draft.c_str(), 0); });
    const std::string descriptor = say("/proc/self/fd/{}", nameless.get());
    const bool named = nameless && linkat(AT_FDCWD, descriptor.c_str(), folder, draft.c_str(), AT_SYMLINK_FOLLOW) == 0;
    if (!named) fill(open_at(folder, draft, O_CREAT | O_EXCL | O_WRONLY), text);  // NFS has no nameless files
    require_done(renameat(folder, draft.c_str(), folder, name_.c_str()) == 0);
  }

  static Release block_ending_signals() {
    const sigset_t ending = signal_set({SIGINT, SIGTERM, SIGHUP});
    sigset_t before;
    sigprocmask(SIG_BLOCK, &ending, &before);
    return Release([before] { sigprocmask(SIG_SETMASK, &before, nullptr); });
  }

  std::string name_;
  bool as_root_;
  Fd folder_;
  bool exists_ = false;
  struct stat old_{};
};

// An ordinary user's link is followed, so that the file behind it is replaced and the link stays.
std::string path_to_write(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return geteuid() != 0 && realpath(path.c_str(), resolved.data()) ? resolved.data() : path;
}

}  // namespace

void print_aside(std::string_view message) { write_all(STDERR_FILENO, say("gdr-doctor: {}\n", printable(message))); }

void write_output(const std::string& path, std::string_view text) {
  const bool to_standard_output = path.empty() || path == "-" || path == "/dev/stdout";
  try {
    if (to_standard_output) {
      require_done(write_all(STDOUT_FILENO, text));
    } else {
      OutputFile(path_to_write(path)).write(text);
    }
  } catch (const WriteFailed& failure) {
    const std::string why = failure.reason.empty() ? std::strerror(failure.error) : failure.reason;
    throw Refusal(Exit::cannot_write, say("cannot write {}: {}", to_standard_output ? "standard output" : path, why));
  }
}

}  // namespace gdr
