#pragma once

// The SM2 curve's name, and its numbers and points as other libraries write them.

#include <optional>

#include "base/result.h"
#include "engine/engine.h"
#include "formats/ciphertexts.h"

namespace smgate::formats {

/// The size of a scalar or a coordinate.
inline constexpr size_t kNumberSize = 32;
/// Hardware modules keep each number in 64 bytes.
inline constexpr size_t kSdfNumberSize = 64;

/// Stores an unsigned big-endian number that may have lost or gained leading zeros. False if it is
/// empty or does not fit.
bool store_number(ByteView number, MutableByteView out);

/// Empty unless the numbers are a point of the curve.
std::optional<engine::PublicKey> point_at(const engine::Engine& engine, ByteView x, ByteView y);

size_t size_of(PointForm form);
/// Empty unless `bytes` are a point of the curve in that form.
std::optional<engine::PublicKey> read_point(const engine::Engine& engine, ByteView bytes,
                                            PointForm form);
Bytes write_point(const engine::PublicKey& point, PointForm form);

/// Refuses ECParameters, whether an OID or the numbers themselves, of any curve but SM2's.
Status check_curve(ByteView parameters);
/// The same for the content of a key's AlgorithmIdentifier.
Status check_algorithm(ByteView identifier);

}  // namespace smgate::formats
