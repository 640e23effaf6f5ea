#include "common/model/ids.h"

#include <fmt/format.h>

#if FMT_VERSION < 110000
// Ids are formatted through this, which fmt/core.h only declares and libfmt does not hold.
template fmt::appender fmt::formatter<unsigned long long>::format(const unsigned long long&,
                                                                  fmt::format_context&) const;
#endif
