#pragma once

// A page token is the last key of the page before, in hex.

#include "base/encoding.h"
#include "base/reasons.h"

namespace smgate::gateway {

struct Page {
  Bytes after;
  size_t size = 0;
  size_t bytes = 0;
  bool is_full = false;  ///< An item has been left for the next page.

  /// False if the item would take the page past its size, or past 1 MiB.
  template <class Item, class Items>
  bool add(Item item, Items& items) {
    bytes += item.ByteSizeLong() + 4;
    is_full = !items.empty() && (static_cast<size_t>(items.size()) == size || bytes > (1U << 20));
    if (!is_full) *items.Add() = std::move(item);
    return !is_full;
  }
};

template <class Request>
Result<Page> page_of(const Request& request) {
  std::optional<Bytes> after = from_hex(request.page_token());
  if (!after) return reason::kBadRequest("The page token is not one that the gateway gave.");
  return Page{*std::move(after),
              request.page_size() == 0 ? 100 : std::min<size_t>(request.page_size(), 500)};
}

}  // namespace smgate::gateway
