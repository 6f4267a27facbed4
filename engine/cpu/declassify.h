#pragma once

namespace smgate::engine::cpu {

/// Returns `verdict`, which was computed from secrets but is public from here on, so that code may
/// branch on it. Every call says why it is public.
///
/// It does nothing else. It is out of line so that the constant-time test can intercept it at link
/// time, and so run the very object code that ships.
bool declassify(bool verdict);

}  // namespace smgate::engine::cpu
