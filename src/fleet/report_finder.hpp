#pragma once

#include <functional>
#include <map>

#include "base/json_shape.hpp"

namespace gdr {

// Cuts JSON objects out of what pdsh, clush, srun and ssh print. Lines of different hosts may be interleaved, and
// srun breaks long ones.
class ReportFinder {
 public:
  // The object comes without the contents of its `pairs` and `checks`, which a fleet does not need.
  using Found = std::function<void(const std::string& object, const std::string& label, std::int64_t line)>;
  using Broken = std::function<void(const std::string& why, std::int64_t line)>;

  ReportFinder(Found found, Broken broken) : found_(std::move(found)), broken_(std::move(broken)) {}

  void feed(std::string_view piece);
  void finish();

 private:
  struct Open {
    std::string text;
    JsonShape shape;
    std::int64_t line = 0, size = 0;
    bool pretty = false, skipping = false;
  };

  void take_line(std::string_view line);
  void take_text(std::string_view text);
  // Returns how much of the text belongs to the object.
  std::size_t extend(Open& open, std::string_view text);
  void abandon(const std::string& why);

  Found found_;
  Broken broken_;
  std::map<std::string, Open, std::less<>> open_;  // by label
  std::string pending_, label_;
  std::int64_t line_ = 1;
  bool mid_line_ = false, discarding_ = false;
};

}  // namespace gdr
