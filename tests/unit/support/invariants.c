#include "support/invariants.h"

void assert_times_add_up(void)
{
    double time = answer_number("SELECT wall_s - overhead_s FROM run");
    assert_near(prediction_for((struct changes){0}), time);
    assert_near(answer_number("SELECT total(time_s) FROM critical_path"), time);
    assert_near(answer_number("SELECT total(direct_s + indirect_s) FROM causes"),
                answer_number("SELECT total(wait_s) FROM waits"));
    assert_near(answer_number("SELECT total(time_s) FROM account"),
                answer_number("SELECT ranks * wall_s FROM run"));
    assert_answer("SELECT name FROM account WHERE time_s < -1e-12", "");
    assert_answer("SELECT name FROM efficiency WHERE value NOT BETWEEN 0 AND 1 + 1e-12", "");
    assert_answer("SELECT name FROM slack WHERE critical_s > 0 AND slack_s > 0", "");
    assert_answer("SELECT name FROM slack WHERE critical_s > time_s + 1e-12", "");
}
