#pragma once

#include "base/observed.hpp"
#include "base/text.hpp"

namespace gdr {

struct FileStatus {
  bool is_device = false;
  int mode = 0;
  int major = 0;
  std::int64_t owner = 0;
  std::int64_t group = 0;

  void fields(auto visit) {
    visit("device", is_device);
    visit("mode", mode);
    visit("major", major);
    visit("owner", owner);
    visit("group", group);
  }

  // Whether the mode allows both reading and writing.
  bool admits_owner() const { return (mode & 0600) == 0600; }
  bool admits_group() const { return (mode & 0060) == 0060; }
  bool admits_others() const { return (mode & 0006) == 0006; }
};

struct DeviceNode {
  std::string path;
  Observed<FileStatus> status;
  int refusal = 0;  // the errno that opening it would give the job's user

  bool closed() const { return status.absent() || refusal != 0; }
  bool root_only() const;
  std::string describe() const;
};

}  // namespace gdr
