// The staged node's files, and the lock.
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <sstream>

#include "node.h"

namespace standin {

// In all the stand-ins, state is never destroyed, because other threads may still be calling at exit.
static std::recursive_mutex& state_mutex() {
  static auto& mutex = *new std::recursive_mutex;
  return mutex;
}

Lock::Lock() : guard_(state_mutex()) {}
Unlock::Unlock() { state_mutex().unlock(); }
Unlock::~Unlock() { state_mutex().lock(); }

std::string read_file(const std::string& path) {
  std::ostringstream stream;
  stream << std::ifstream(path).rdbuf();
  const std::string text = stream.str();
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

uint64_t read_number(const std::string& path) { return strtoull(read_file(path).c_str(), nullptr, 0); }
bool exists(const std::string& path) { return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) == 0; }
bool can_open(const std::string& device) { return faccessat(AT_FDCWD, device.c_str(), R_OK | W_OK, AT_EACCESS) == 0; }

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  if (DIR* directory = opendir(path.c_str())) {
    while (const dirent* entry = readdir(directory)) {
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
    closedir(directory);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string resolved_path(const std::string& path) {
  char buffer[PATH_MAX];
  return realpath(path.c_str(), buffer) ? buffer : "";
}

std::string resolved_name(const std::string& path) {
  const std::string resolved = resolved_path(path);
  return resolved.substr(resolved.rfind('/') + 1);
}

// Beside a real GPU the root folder is the machine's own, so the settings lie elsewhere.
std::string stage_file(const std::string& name) {
  const std::string folder = exists("/.stage") ? "/.stage/" : "/run/stage/";
  return read_file(folder + name);
}

}  // namespace standin
