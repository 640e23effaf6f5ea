// The compiled half of fmt. Debian has it only as a shared library, which would bring the shared C++ runtime with it
// and double the time that a program takes to start.
#include <fmt/format-inl.h>

namespace fmt::detail {

template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);

}  // namespace fmt::detail

#if FMT_VERSION >= 120000
template std::locale fmt::locale_ref::get<std::locale>() const;
#else
template std::locale fmt::detail::locale_ref::get<std::locale>() const;
#endif
