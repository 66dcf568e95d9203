#pragma once

#include "gdr/base/observed.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

struct FileStatus {
  bool is_device = false;
  int mode = 0, major = 0;
  std::int64_t owner = 0, group = 0;

  void fields(auto visit) {
    visit("device", is_device), visit("mode", mode), visit("major", major);
    visit("owner", owner), visit("group", group);
  }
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
