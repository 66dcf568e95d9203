#include "sources/job/watcher_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <filesystem>

#include "base/algorithms.hpp"
#include "os/handles.hpp"
#include "sources/job/watcher/table.hpp"

extern "C" const char gdr_watcher_image[], gdr_watcher_image_end[];

namespace gdr {
namespace {

constexpr const char* own_program = "/proc/self/exe";

std::string_view watcher_image() { return {gdr_watcher_image, gdr_watcher_image_end}; }

// The first are those in which no other user can plant a file, also on another host of the job.
Strings folders_for_watcher(const Environment& environment) {
  const std::string own_name = say("/gdr-doctor-{}", geteuid());
  Strings folders;
  if (geteuid() == 0) folders.emplace_back("/var/cache/gdr-doctor");
  const std::string cache = environment.value("XDG_CACHE_HOME");
  const std::string home = environment.value("HOME");
  if (!cache.empty()) folders.push_back(cache + "/gdr-doctor");
  if (!home.empty()) folders.push_back(home + "/.cache/gdr-doctor");
  std::error_code ignored;
  const std::string beside_program = std::filesystem::read_symlink(own_program, ignored).parent_path();
  for (const std::string& shared : Strings{environment.value("TMPDIR"), "/tmp", "/dev/shm", beside_program}) {
    if (!shared.empty()) folders.push_back(shared + own_name);
  }
  // LD_AUDIT is a list with colons, in which the loader expands $ and cuts long entries.
  return filter(folders, [](const std::string& folder) {
    return folder.starts_with('/') && folder.size() < 200 && folder.find_first_of(":$") == std::string::npos;
  });
}

bool only_we_can_change(const Fd& file) {
  struct stat status{};
  return file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Others may read it, since the job may change its user.
Fd open_own_folder(const std::string& path) {
  mkdir(std::filesystem::path(path).parent_path().c_str(), 0700);
  if (mkdir(path.c_str(), 0755) == 0) chmod(path.c_str(), 0755);
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return only_we_can_change(folder) ? std::move(folder) : Fd();
}

bool holds_watcher(const Fd& folder, const std::string& name) {
  const Fd file(openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string bytes(watcher_image().size() + 1, '\0');
  const ssize_t size = only_we_can_change(file) ? read(file.get(), bytes.data(), bytes.size()) : 0;
  return size > 0 && bytes.substr(0, static_cast<std::size_t>(size)) == watcher_image();
}

// Many hosts may do this at once in one home folder. A file that is there is never replaced unless it is damaged,
// because on NFS that would end the processes of other hosts that have it loaded.
void write_watcher(const Fd& folder, const std::string& name) {
  std::string draft = say("/proc/self/fd/{}/draft-XXXXXX", folder.get());
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return;
  const Release remove_draft([&] { unlink(draft.c_str()); });
  if (!write_all(file.get(), watcher_image()) || fchmod(file.get(), 0755) != 0 || fsync(file.get()) != 0) return;
  if (linkat(AT_FDCWD, draft.c_str(), folder.get(), name.c_str(), 0) == 0 || holds_watcher(folder, name)) return;
  renameat(AT_FDCWD, draft.c_str(), folder.get(), name.c_str());
}

// The loader complains on standard error where it refuses the file, as on a mount with noexec. The job must not get
// that complaint, so this program is started with the watcher first.
bool loader_accepts(const std::string& path) {
  auto [complaints, writing_end] = connected_sockets();
  if (!complaints) return false;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Release destroy_actions([&] { posix_spawn_file_actions_destroy(&actions); });
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, writing_end.get(), STDERR_FILENO);
  std::string name = "gdr-doctor";
  std::string version = "--version";
  std::string audit = "LD_AUDIT=" + path;
  const std::array<char*, 3> arguments{name.data(), version.data(), nullptr};
  const std::array<char*, 2> variables{audit.data(), nullptr};
  pid_t trial = 0;
  if (posix_spawn(&trial, own_program, &actions, nullptr, arguments.data(), variables.data()) != 0) return false;
  writing_end = Fd();
  const std::string said = read_up_to(complaints, SIZE_MAX).value_or("");
  int status = 0;
  return waitpid(trial, &status, 0) == trial && WIFEXITED(status) && !contains(said, path);
}

void set_variable(Environment& environment, const std::string& name, const std::string& value) {
  std::erase_if(environment.entries, [&](const std::string& entry) { return cut(entry, '=').first == name; });
  environment.entries.push_back(name + "=" + value);
}

// Adds to the end of a list with colons, and takes out the items that the new one replaces.
void append_to_variable(Environment& environment, const std::string& name, const std::string& item,
                        std::string_view replaced) {
  Strings items = split(environment.value(name), ":");
  std::erase_if(items, [&](const std::string& old) { return old.starts_with(replaced); });
  items.push_back(item);
  set_variable(environment, name, join(items, ":"));
}

void enlarge_static_tls(Environment& environment) {
  constexpr std::string_view tunable = "glibc.rtld.optional_static_tls=";
  std::int64_t size = 512;  // glibc's default
  for (const std::string& item : split(environment.value("GLIBC_TUNABLES"), ":")) {
    if (item.starts_with(tunable)) size = std::strtoll(item.substr(tunable.size()).c_str(), nullptr, 0);
  }
  append_to_variable(environment, "GLIBC_TUNABLES", say("{}{}", tunable, size + watcher::added_static_tls), tunable);
}

bool is_linked_statically(const Fd& program) {
  Elf64_Ehdr header{};
  const bool is_elf = pread(program.get(), &header, sizeof header, 0) == sizeof header &&
                      std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG);
  if (!is_elf || header.e_ident[EI_CLASS] != ELFCLASS64) return false;
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  const auto offset = static_cast<off_t>(header.e_phoff);
  if (pread(program.get(), segments.data(), segments.size() * sizeof(Elf64_Phdr), offset) <= 0) return false;
  return std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) == 0;
}

}  // namespace

std::string place_watcher(const Environment& environment) {
  const std::string name = say("watcher-{:016x}.so", std::hash<std::string_view>()(watcher_image()));
  for (const std::string& path : folders_for_watcher(environment)) {
    const Fd folder = open_own_folder(path);
    if (!folder) continue;
    if (!holds_watcher(folder, name)) write_watcher(folder, name);
    std::string file = say("{}/{}", path, name);
    if (holds_watcher(folder, name) && loader_accepts(file)) return file;
  }
  return "";
}

Environment with_watcher(Environment environment, const std::string& watcher_file, const std::string& channel) {
  set_variable(environment, watcher::channel_variable, channel);
  append_to_variable(environment, "LD_AUDIT", watcher_file, watcher_file);
  enlarge_static_tls(environment);
  return environment;
}

std::string why_loader_is_bypassed(const std::string& program) {
  struct stat status{};
  if (stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  const bool changes_user = (status.st_mode & S_ISUID) != 0 && status.st_uid != getuid();
  const bool changes_group = (status.st_mode & S_ISGID) != 0 && status.st_gid != getgid();
  if (changes_user || changes_group) return "it is setuid or setgid";
  if (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0)
    return "it has file capabilities";
  return is_linked_statically(Fd(open(program.c_str(), O_RDONLY | O_CLOEXEC))) ? "it is linked statically" : "";
}

std::string why_unwatchable(const std::string& command, const Environment& environment) {
  if (contains(command, "/")) return why_loader_is_bypassed(command);
  for (const std::string& folder : split(environment.value("PATH"), ":")) {
    const std::string program = say("{}/{}", folder, command);
    if (access(program.c_str(), X_OK) == 0) return why_loader_is_bypassed(program);
  }
  return "";
}

}  // namespace gdr
