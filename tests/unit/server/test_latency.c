#include "server/state/latency.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_percentile_is_too_high_by_at_most_an_eighth(void **state) {
    (void)state;
    for (int64_t time = 0; time < 100000000000000; time += time / 50 + 1) {
        sg_latency latency = {0};
        sg_latency_add(&latency, time);
        assert_in_range(sg_latency_percentile(&latency, 50), time, time + time / 8 + 64);
    }
}

static void percentiles_follow_the_ranks(void **state) {
    (void)state;
    sg_latency latency = {0};
    assert_int_equal(sg_latency_percentile(&latency, 99), 0);
    for (int i = 0; i < 100; i++)
        sg_latency_add(&latency, i < 90 ? 1000 : i < 99 ? 1000000 : INT64_MAX);
    assert_int_equal(sg_latency_count(&latency), 100);
    assert_in_range(sg_latency_percentile(&latency, 90), 1000, 1125);
    assert_in_range(sg_latency_percentile(&latency, 99), 1000000, 1125000);
    assert_true(sg_latency_percentile(&latency, 100) > 1125000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_too_high_by_at_most_an_eighth),
        cmocka_unit_test(percentiles_follow_the_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
