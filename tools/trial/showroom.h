#pragma once

#include "tools/trial/report.h"
#include "tools/trial/test_bed.h"

namespace smgate::tools {

/// `smgate demo --keep`: publishes the report with a login for the console, and keeps varied
/// traffic going until a signal ends the process. It returns only with a failure.
Status keep_showing(TestBed& bed, Report& report, bool json);

}  // namespace smgate::tools
