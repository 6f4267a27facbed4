#pragma once

#include <gtest/gtest.h>

#include "base/result.h"

namespace smgate::test {

template <class T>
::testing::AssertionResult succeeded(const Result<T>& result) {
  if (result.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << result.error().reason << ": " << result.error().message;
}

template <class T>
::testing::AssertionResult failed_with(const Result<T>& result, const Reason& reason) {
  if (result.ok()) return ::testing::AssertionFailure() << "it succeeded";
  if (result.error().is(reason)) return ::testing::AssertionSuccess();
  return succeeded(result);
}

/// The value of a result that the test cannot go on without. Otherwise the test fails here.
template <class T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.error().reason + ": " + result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace smgate::test
