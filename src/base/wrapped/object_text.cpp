#include "base/wrapped/object_text.hpp"
#include "base/phrases.hpp"

namespace gdr {
namespace {

// The object itself is at depth 1.
constexpr int member_depth = 2;
constexpr int item_depth = 3;

}  // namespace

std::size_t ObjectText::extend(std::string_view piece) {
  std::size_t copied = 0;
  std::size_t used = 0;
  JsonShape shape = shape_;  // a local copy stays in registers
  while (used < piece.size()) {
    const int before = shape.depth();
    shape.step(piece[used++]);
    if (shape.depth() == before || std::max(before, shape.depth()) > item_depth) continue;
    text_.append(piece.substr(copied, used - copied));
    copied = used;
    shape_ = shape;
    if (complete()) break;
    if (shape.depth() > before) {
      note_opened();
    } else {
      note_closed();
    }
  }
  shape_ = shape;
  text_.append(piece.substr(copied, used - copied));
  size_ += static_cast<std::int64_t>(used);
  if (size_ > limits::report)
    throw std::invalid_argument(say("is larger than the limit of {}", size_text(limits::report)));
  return used;
}

void ObjectText::note_opened() {
  const std::size_t bracket = text_.size() - 1;
  if (shape_.depth() == item_depth) item_start_ = bracket;
  if (shape_.depth() != member_depth) return;
  const std::string_view before = trim(std::string_view(text_).substr(0, bracket));
  in_long_list_ = detail_ == Detail::fleet && (before.ends_with("\"pairs\":") || before.ends_with("\"checks\":"));
}

// An item that is not wanted is replaced by 0, which keeps the list valid.
void ObjectText::note_closed() {
  if (shape_.depth() != member_depth || !in_long_list_) return;
  if (text_.find("bandwidth\":", item_start_) != text_.npos) return;
  text_.resize(item_start_);
  text_ += '0';
}

}  // namespace gdr
