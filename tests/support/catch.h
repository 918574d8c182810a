#pragma once

// Catch2 2 and 3 have the same macros in different headers.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cmath>

#define CHECK_NEAR(value, expected, margin)         \
  do {                                              \
    const double measured = (value);                \
    const double wanted = (expected);               \
    CAPTURE(measured, wanted);                      \
    CHECK(std::abs(measured - wanted) <= (margin)); \
  } while (false)

#define CHECK_HAS(text, part)                                \
  do {                                                       \
    const std::string searched = std::string().append(text); \
    CAPTURE(searched);                                       \
    CHECK(searched.find(part) != std::string::npos);         \
  } while (false)
