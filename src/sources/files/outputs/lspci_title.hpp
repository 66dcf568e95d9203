#pragma once

#include "sources/files/shown.hpp"

namespace gdr::files {

// Takes a function's name and ids as lspci words them, with or without -n and -nn:
// "NVIDIA Corporation GH100 [H100 SXM5 80GB] [10de:2330] (rev a1)".
void take_description(Shown& shown, const std::string& address, std::string_view text, const Line& line);
// The ids in such a text, as "vvvv:dddd"; or empty.
std::string_view ids_in(std::string_view text);
// Takes "3D controller", "3D controller [0302]" or "0302".
void take_class(Shown& shown, const std::string& address, std::string_view text, const Line& line);

// The vendor that such a name starts with, or 0 for one that plays no part in a verdict.
int vendor_named(std::string_view name);

// Notes that a listing with these addresses is the whole bus, if it is.
void weigh_listing(Shown& shown, const std::set<std::string>& addresses, bool known_to_be_whole, const Stated& start);

}  // namespace gdr::files
