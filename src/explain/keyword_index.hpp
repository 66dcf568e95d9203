#pragma once

#include <re2/re2.h>
#include <re2/set.h>

#include "gdr/base/algorithms.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

// Finds any of many keywords in one pass, in either case; memmem would take a pass for each.
class KeywordIndex {
 public:
  explicit KeywordIndex(const Strings& keywords)
      : any_(join(collect(keywords, RE2::QuoteMeta), "|"), options()), which_(options(), RE2::ANCHOR_START) {
    for (const std::string& keyword : keywords) which_.Add(RE2::QuoteMeta(keyword), nullptr);
    which_.Compile();
  }

  // Calls found(keyword, position) for each, in the order of the text. Keywords may overlap.
  template <class Found>
  void search(std::string_view text, Found found) const {
    const re2::StringPiece all(text.data(), text.size());
    re2::StringPiece match;
    std::vector<int> keywords;
    for (std::size_t at = 0; any_.Match(all, at, all.size(), RE2::UNANCHORED, &match, 1); ++at) {
      at = static_cast<std::size_t>(match.data() - all.data());
      which_.Match(all.substr(at), &keywords);
      for (const int keyword : keywords) found(static_cast<std::size_t>(keyword), at);
    }
  }

 private:
  // Latin-1, since a log's bytes need not be UTF-8.
  static RE2::Options options() {
    RE2::Options chosen(RE2::Latin1);
    chosen.set_case_sensitive(false);
    return chosen;
  }

  RE2 any_;
  RE2::Set which_;
};

}  // namespace gdr
