#pragma once

#include <span>
#include <vector>

#include "envelope/errors.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk::internal {

inline size_t size_on_wire(const std::string& item) { return item.size(); }
inline size_t size_on_wire(const Proto& item) { return item.ByteSizeLong(); }

template <class T>
bool is_too_large(const Result<T>& result) {
  return !result && result.error().is(reason::kTooLarge);
}

/// The first items, at least one, that make a request of a modest size.
template <class Item>
std::span<const Item> first_batch(std::span<const Item> items, size_t most_items) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  size_t count = 1;
  for (size_t bytes = size_on_wire(items[0]); count < std::min(items.size(), most_items); ++count) {
    bytes += size_on_wire(items[count]);
    if (bytes > kMostBytes) break;
  }
  return items.first(count);
}

/// One call with a result for each of `count` items. `value_of` reads a result that has no error.
template <class Value, class Response, class Read>
Result<std::vector<Result<Value>>> call_for_each(Caller& caller, std::string_view method,
                                                 const Proto& request, size_t count,
                                                 const Read& value_of) {
  SMGATE_ASSIGN(const Response response, caller.call<Response>(method, request));
  if (std::cmp_not_equal(response.results_size(), count)) {
    return kBadAnswer("The gateway did not give one result for each item.");
  }
  std::vector<Result<Value>> results;
  results.reserve(count);
  for (const auto& result : response.results()) {
    results.push_back(result.has_error() ? Result<Value>(envelope::from_proto(result.error()))
                                         : Result<Value>(std::invoke(value_of, result)));
  }
  return results;
}

/// As `call_for_each`, for any number of items, which go in the request's `field`. The operator
/// cannot ask for a tenant's limits, so batches are halved until the gateway takes them.
template <class Value, class Response, class Request, class Item, class Read>
std::vector<Result<Value>> call_in_batches(
    Caller caller, std::string_view method, std::span<const Item> items,
    google::protobuf::RepeatedPtrField<Item>* (Request::*field)(), const Read& value_of) {
  constexpr size_t kFirstBatchItems = 500;
  std::vector<Result<Value>> results;
  for (size_t most = kFirstBatchItems; results.size() < items.size();) {
    const std::span<const Item> batch = first_batch(items.subspan(results.size()), most);
    Request request;
    std::invoke(field, request)->Add(batch.begin(), batch.end());
    auto answers = call_for_each<Value, Response>(caller, method, request, batch.size(), value_of);
    if (answers) {
      // When a response is full, the gateway refuses the remaining items so. They are asked again.
      while (!is_too_large(answers->front()) && is_too_large(answers->back())) answers->pop_back();
      std::ranges::move(*answers, std::back_inserter(results));
    } else if (!is_too_large(answers)) {
      results.resize(items.size(), answers.error());
    } else if (batch.size() > 1) {
      most = batch.size() / 2;
    } else {
      results.emplace_back(answers.error());
    }
  }
  return results;
}

}  // namespace smgate::sdk::internal
