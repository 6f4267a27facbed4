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

/// For what the test cannot go on without: on an error, the test fails here.
inline void must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error().reason + ": " + status.error().message);
}

template <class T>
T must(Result<T> result) {
  if (!result.ok()) must(Status(result.error()));
  return *std::move(result);
}

}  // namespace smgate::test
