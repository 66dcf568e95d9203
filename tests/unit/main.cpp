// For Catch2 2; version 3 has a library for this.
#define CATCH_CONFIG_MAIN
#include "catch.hpp"
