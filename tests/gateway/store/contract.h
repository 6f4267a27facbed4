#pragma once

// The suites that every store must pass. An engine's own tests instantiate them with its opener.

#include <map>

#include "tests/gateway/store/store_fixture.h"

namespace smgate::gateway {

/// What an opener fails with to have the test skipped.
inline constexpr Reason kEngineNotInstalled{Code::kUnimplemented, "ENGINE_NOT_INSTALLED"};

class Contract : public StoreFixture, public testing::TestWithParam<StoreFixture::Opener> {
 protected:
  void SetUp() override {
    Result<std::unique_ptr<Store>> opened = GetParam()(*this);
    if (!opened && opened.error().is(kEngineNotInstalled)) GTEST_SKIP() << opened.error().message;
    store = must(std::move(opened));
  }

  void restart() { reopen(GetParam()); }
};

class StoreContract : public Contract {
 protected:
  std::map<uint64_t, Bytes> records(TenantId tenant, RecordKind kind) {
    std::map<uint64_t, Bytes> found;
    must(store->records().scan(tenant, kind, [&](uint64_t id, ByteView value) {
      found[id] = value.copy();
      return Status();
    }));
    return found;
  }
};

class BlobContract : public Contract {
 protected:
  Result<Blob> find(uint64_t id, MailboxId reader, TenantId tenant = kTenant) {
    return store->blobs().find(tenant, blob_id(id), reader, now);
  }

  Result<uint64_t> append(const Blob& blob, uint64_t offset, std::string_view bytes) {
    return store->blobs().append(kTenant, blob, offset, bytes, now + std::chrono::days(1));
  }

  const std::string unknown = "UNKNOWN_ATTACHMENT";
};

}  // namespace smgate::gateway
