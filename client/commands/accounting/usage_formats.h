#pragma once

#include "client/library/usage_report.h"

namespace allot {

void print_usage_table(const UsageReport& report);
void print_usage_csv(const UsageReport& report);

}  // namespace allot
