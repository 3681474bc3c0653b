/* The project's only C++: <charconv> is exact, and several times faster than printf and strtod. */
#include "wire/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

namespace
{

template <typename Number, typename... Format> char *print(char *out, Number value, Format... format)
{
    return std::to_chars(out, out + NUMBER_TEXT_SIZE - 1, value, format...).ptr;
}

/* Many readers of JSON take "-0" for the integer 0, and twenty digits for an integer too wide for an array. */
template <typename Real> char *print_real(char *out, Real value)
{
    if (value == 0 && std::signbit(value)) return print(out, value, std::chars_format::fixed, 1);
    return std::abs(value) < Real{0x1p53} ? print(out, value) : print(out, value, std::chars_format::scientific);
}

/* The exponent in text such as "e-5", or 0 in none. It saturates far beyond the length of any text. */
int64_t read_exponent(const char *text, const char *end)
{
    constexpr int64_t ceiling = INT64_MAX / 100;
    int64_t magnitude = 0, sign = 1;
    for (; text < end; text++) {
        if (*text == '-') sign = -1;
        if (*text >= '0' && *text <= '9') magnitude = std::min(magnitude * 10 + (*text - '0'), ceiling);
    }
    return sign * magnitude;
}

bool append_digit(uint64_t *number, int digit)
{
    return !__builtin_mul_overflow(*number, 10, number) && !__builtin_add_overflow(*number, digit, number);
}

} // namespace

char *number_print_double(char *out, double value)
{
    return print_real(out, value);
}

char *number_print_float(char *out, float value)
{
    return print_real(out, value);
}

char *number_print_integer(char *out, int64_t value)
{
    return print(out, value);
}

char *number_print_unsigned(char *out, uint64_t value)
{
    return print(out, value);
}

const char *number_parse(const char *text, const char *end, double *value)
{
    auto [stop, problem] = std::from_chars(text, end, *value);
    /* from_chars does not say whether the number was too large or too small. */
    if (problem == std::errc::result_out_of_range) *value = std::strtod(text, nullptr);
    return stop;
}

bool number_is_whole(const char *text, const char *end, uint64_t *magnitude)
{
    if (*text == '-') text++;
    const char *digits_end = std::find_if(text, end, [](char c) { return c == 'e' || c == 'E'; });
    int64_t whole_digits = (std::find(text, digits_end, '.') - text) + read_exponent(digits_end, end);

    *magnitude = 0;
    for (; text < digits_end; text++) {
        if (*text == '.') continue;
        bool fits = whole_digits-- > 0 ? append_digit(magnitude, *text - '0') : *text == '0';
        if (!fits) return false;
    }
    for (; whole_digits > 0 && *magnitude; whole_digits--)
        if (!append_digit(magnitude, 0)) return false;
    return true;
}
