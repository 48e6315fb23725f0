#include "guards/emit/names.h"

#include "solver/base/text.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>

enum {
    LONGEST_NAME = 40,
    LONGEST_FUNCTION_NAME = 200
};

/* Keywords of Python, C and C++, lower-case macros, and what the emitted code itself names. */
static const char reserved[] =
    " False None True and as assert async await break class continue def del elif else except"
    " finally for from global if import in is lambda nonlocal not or pass raise return try while"
    " with yield abs float int len math max min round zip ArithmeticError TypeError ValueError"
    " alignas alignof and_eq asm auto bitand bitor bool case catch char co_await co_return co_yield"
    " compl concept const const_cast consteval constexpr constinit decltype default delete do"
    " double dynamic_cast enum explicit export extern false friend goto inline long mutable"
    " namespace new noexcept not_eq nullptr operator or_eq private protected public register"
    " reinterpret_cast requires restrict short signed sizeof static static_assert static_cast"
    " struct switch template this thread_local throw true typedef typeid typename typeof"
    " typeof_unqual union unsigned using virtual void volatile xor xor_eq std main errno i386"
    " linux unix sun mips sparc math_errhandling offsetof unreachable ceil fabs floor fmax fmin"
    " frexp ldexp nearbyint sqrt trunc shapes ranges ranks mins maxs as_int floor_div floor_mod"
    " smaller larger magnitude power capped_add capped_mul true_divide compare_real rounded wide"
    " common_divisor whole_root bits_in ";

/* What C's headers define with no function behind it, or its library links in statically. */
static const char library_macros[] =
    " fpclassify isfinite isnormal isgreater isgreaterequal isless islessequal islessgreater"
    " isunordered issubnormal iszero iscanonical iseqsig issignaling signbit va_start va_arg va_end"
    " va_copy alloca atexit at_quick_exit sigsetjmp complex imaginary noreturn ";

/* These are ASCII whatever the locale is. */
static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}
static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_reserved(sg_work *work, const char *name) {
    size_t length = strlen(name);
    return strstr(reserved, sg_format(work, " %s ", name)) || strncmp(name, "wide_", 5) == 0 ||
           (length > 2 && strcmp(name + length - 2, "_t") == 0);
}

/* Letters and digits joined by single underscores. A long name loses its capitals, which macros
 * have. */
static const char *plain_name(sg_work *work, const char *wish) {
    char name[LONGEST_NAME + 2] = {0};
    size_t length = 0;
    for (; *wish && length < LONGEST_NAME; wish++) {
        if (is_digit(*wish) && !length)
            name[length++] = 'v';
        if (is_upper(*wish) || is_lower(*wish) || is_digit(*wish))
            name[length++] = *wish;
        else if (length && name[length - 1] != '_')
            name[length++] = '_';
    }
    if (length && name[length - 1] == '_')
        name[--length] = '\0';
    bool macro_like = length > 2 && is_upper(name[0]);
    for (size_t i = 0; macro_like && i < length; i++)
        if (is_upper(name[i]))
            name[i] = (char)(name[i] - 'A' + 'a');
    return sg_format(work, strncmp(name, "wide", 4) == 0 ? "v%s" : "%s", length ? name : "v");
}

static bool is_taken(const sg_namer *namer, const char *name) {
    sg_probe probe = sg_table_probe(&namer->taken, sg_hash_bytes(name, strlen(name)));
    for (const char *other; (other = sg_probe_next(&probe));)
        if (strcmp(other, name) == 0)
            return true;
    return false;
}

const char *sg_take_name(sg_work *work, sg_namer *namer, const char *wish) {
    const char *plain = plain_name(work, wish), *name = plain;
    if (is_reserved(work, name) || is_taken(namer, name))
        name = sg_format(work, "%s_", plain);
    for (size_t number = namer->taken.count; is_taken(namer, name); number++)
        name = sg_format(work, "%s_%zu", plain, number);
    sg_table_add(work, &work->arena, &namer->taken, sg_hash_bytes(name, strlen(name)), name);
    sg_tick(work, 16);
    return name;
}

/* Defining such a name would clash with a header, or replace the function for the whole program. */
static bool c_library_has(sg_work *work, const char *name) {
    static const char *const libraries[] = {LIBC_SO, LIBM_SO};
    bool found = false;
    for (size_t i = 0; i < SG_COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        found |= library && dlsym(library, name);
        if (library)
            dlclose(library);
    }
    return found || strstr(library_macros, sg_format(work, " %s ", name));
}

void sg_check_function_name(sg_work *work, const char *name, bool in_c) {
    bool valid = strlen(name) <= LONGEST_FUNCTION_NAME && (is_lower(*name) || is_upper(*name));
    bool has_lower = false;
    for (const char *c = name; valid && *c; c++) {
        valid = is_lower(*c) || is_upper(*c) || is_digit(*c) || *c == '_';
        has_lower |= is_lower(*c);
    }
    if (!valid || !has_lower)
        sg_fail(work, SG_INVALID,
                "'%s' cannot name a function: start with a letter, use only ASCII letters, digits "
                "and underscores, and not only capitals",
                name);
    if (is_reserved(work, name))
        sg_fail(work, SG_INVALID, "'%s' cannot name a function: the emitted code needs that word",
                name);
    if (in_c && c_library_has(work, name))
        sg_fail(work, SG_INVALID, "'%s' cannot name a function: C's library has one of that name",
                name);
}
