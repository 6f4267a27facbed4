#pragma once

// A page token is the last key of the page before, in hex.

#include "base/encoding.h"
#include "base/reasons.h"

namespace smgate::gateway {

struct Page {
  Bytes after;
  size_t size = 0;
};

template <class Request>
Result<Page> page_of(const Request& request) {
  std::optional<Bytes> after = from_hex(request.page_token());
  if (!after) return reason::kBadRequest("The page token is not one that the gateway gave.");
  return Page{*std::move(after),
              request.page_size() == 0 ? 100 : std::min<size_t>(request.page_size(), 500)};
}

/// Given up to one item more than the page holds, drops that one and returns the next page's token.
template <class Items, class KeyOf>
std::string end_page(const Page& page, Items& items, KeyOf key_of) {
  if (static_cast<size_t>(items.size()) <= page.size) return {};
  items.RemoveLast();
  return to_hex(key_of(*items.rbegin()));
}

}  // namespace smgate::gateway
