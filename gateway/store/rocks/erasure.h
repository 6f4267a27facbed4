#pragma once

#include "gateway/store/ids.h"
#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Adds the deletion of every key that the tenant has, in every family.
void delete_keys_of(const Database& database, TenantId tenant, rocksdb::WriteBatch& batch);

/// Rewrites the files that still hold its records or its data key. Its mail, which may be
/// gigabytes, is left to the reclaimer. Blocks.
Status purge_files_of(const Database& database, TenantId tenant);
/// Rewrites the files that hold earlier values of its records of one kind. Blocks.
Status purge_records_of(const Database& database, TenantId tenant, RecordKind kind);

}  // namespace smgate::gateway::rocks
