#pragma once

#include <functional>

#include "gdr/check.hpp"

// How a library's answers for single NICs and GPUs are made, and how they add up.
namespace gdr::checks {

// `no`, which this finding explains.
GdrUse no_because(const std::string& reason, Finding finding);
// One answer for several NICs or GPUs, which `noun` names.
GdrUse combine(const std::vector<GdrUse>& parts, std::string_view noun);

// For a library that was to be loaded or run, and was not: `unknown`, unless a fault was predicted.
// Without a reason for doubt, the prediction stands.
GdrUse in_doubt(GdrUse predicted, const std::optional<std::string>& why);
// Such as "it crashed in gdr_map".
std::string how_it_ended(const Interruption& interruption);
// The reason, if the library crashed or hung when it was asked for its version.
std::optional<std::string> why_library_did_not_load(const Facts& facts, const char* soname, const char* version_call);

using PairStates = std::vector<const PairState*>;
PairStates usable_pairs(const Facts& facts, const Gpu& gpu);
// One answer for each GPU of the plan. Asks `judge` only where CUDA can use the GPU and there is a usable NIC.
std::vector<GdrUse> judge_gpus(const Facts& facts, const std::function<GdrUse(const PairStates& usable)>& judge);
// For a library that takes the nearest NICs, however far they are. There must be some.
PairStates nearest_pairs(const PairStates& pairs);
// Of the nearest, those whose ports are fastest.
PairStates best_pairs(const PairStates& pairs);
// One answer for a GPU that uses all these pairs.
GdrUse judge_pairs(const PairStates& pairs, const std::function<GdrUse(const PairState&)>& judge);

// For what may or may not trouble jobs: a warning where the site requires the library, and else a note.
Status note_unless_required(const Facts& facts, std::string_view library);
// What the check of a library that gets an answer can report, beside these.
std::vector<Code> with_common_codes(std::vector<Code> own);

// Puts the library's line and findings into the result of its check.
void report_consumer(const Facts& facts, std::string_view library, CheckResult& out);

}  // namespace gdr::checks
